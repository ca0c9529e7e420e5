package io.rankwire;

import io.rankwire.internal.type.Operator;

/** How a reduction combines the ranks' elements. Integer sums and products wrap around, as in Java. */
public enum ReduceOp {

    /** The sum; for {@link DType#BOOL}, logical or. */
    SUM(Operator.SUM),
    /** The sum divided by the number of ranks. Floating-point and complex types only. */
    AVG(Operator.AVG),
    /** The product; for {@link DType#BOOL}, logical and. */
    PRODUCT(Operator.PRODUCT),
    /** The least value, or NaN if any rank has NaN. Not for complex types. */
    MIN(Operator.MIN),
    /** The greatest value, or NaN if any rank has NaN. Not for complex types. */
    MAX(Operator.MAX),
    /** Bitwise and. Integer types and {@link DType#BOOL} only. */
    BAND(Operator.BAND),
    /** Bitwise or. Integer types and {@link DType#BOOL} only. */
    BOR(Operator.BOR),
    /** Bitwise exclusive or. Integer types and {@link DType#BOOL} only. */
    BXOR(Operator.BXOR);

    final Operator operator;

    ReduceOp(Operator operator) {
        this.operator = operator;
    }
}
