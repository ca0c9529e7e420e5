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

    /** Returns the {@linkplain Elements#setBits bits} of the value that changes no other. {@link #AVG} has none. */
    public long identity(Datatype dtype) {
        return switch (this) {
            case SUM, BOR, BXOR -> 0;
            case PRODUCT -> Elements.bitsOfLong(1, dtype);
            case BAND -> dtype == Datatype.BOOL ? 1 : -1;
            case MIN, MAX -> Elements.bitsOfExtreme(this == MIN, dtype);
            case AVG -> throw new IllegalArgumentException("AVG has no identity");
        };
    }

    /** Returns what the combination of all ranks' values is divided by. */
    public int divisor(int ranks) {
        return this == AVG ? ranks : 1;
    }

    public boolean isBitwise() {
        return this == BAND || this == BOR || this == BXOR;
    }
}
