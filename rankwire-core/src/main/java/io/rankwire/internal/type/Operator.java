package io.rankwire.internal.type;

/** How a reduction combines elements. The ordinals travel between ranks. */
public enum Operator {
    SUM,
    AVG,
    PRODUCT,
    MIN,
    MAX,
    BAND,
    BOR,
    BXOR;

    public boolean isBitwise() {
        return this == BAND || this == BOR || this == BXOR;
    }
}
