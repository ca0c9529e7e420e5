package io.rankwire;

import java.util.Locale;

/** The type of a tensor's elements. Elements are stored in the machine's byte order. */
public enum DType {
    // The ordinals travel between ranks, so new types go at the end.

    /** IEEE 754 single precision, Java's {@code float}. */
    FLOAT32(4),
    /** IEEE 754 double precision, Java's {@code double}. */
    FLOAT64(8),
    /** IEEE 754 half precision. */
    FLOAT16(2),
    /** The upper 16 bits of a {@code float}. */
    BFLOAT16(2),
    /** Java's {@code byte}. */
    INT8(1),
    /** An integer from 0 to 255. */
    UINT8(1),
    /** Java's {@code short}. */
    INT16(2),
    /** Java's {@code int}. */
    INT32(4),
    /** Java's {@code long}. */
    INT64(8),
    /** One byte that holds 0 or 1. */
    BOOL(1);

    private final int byteSize;

    DType(int byteSize) {
        this.byteSize = byteSize;
    }

    /** Returns the size of one element in bytes. */
    public int byteSize() {
        return byteSize;
    }

    /** Returns whether this is one of the four floating-point types. */
    public boolean isFloatingPoint() {
        return this == FLOAT32 || this == FLOAT64 || this == FLOAT16 || this == BFLOAT16;
    }

    /** Returns the name as PyTorch spells it, such as {@code float32}. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
