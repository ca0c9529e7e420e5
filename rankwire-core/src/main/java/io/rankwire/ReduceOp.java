package io.rankwire;

/** How a reduction combines the ranks' elements. Integer sums and products wrap around, as in Java. */
public enum ReduceOp {
    // The ordinals travel between ranks, so new operators go at the end.

    /** The sum; for {@link DType#BOOL}, logical or. */
    SUM,
    /** The sum divided by the number of ranks. Floating-point types only. */
    AVG,
    /** The product; for {@link DType#BOOL}, logical and. */
    PRODUCT,
    /** The least value, or NaN if any rank has NaN. */
    MIN,
    /** The greatest value, or NaN if any rank has NaN. */
    MAX,
    /** Bitwise and. Integer types and {@link DType#BOOL} only. */
    BAND,
    /** Bitwise or. Integer types and {@link DType#BOOL} only. */
    BOR,
    /** Bitwise exclusive or. Integer types and {@link DType#BOOL} only. */
    BXOR
}
