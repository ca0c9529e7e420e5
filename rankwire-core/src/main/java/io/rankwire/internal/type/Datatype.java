package io.rankwire.internal.type;

import java.util.Locale;

/** The type of a tensor's elements. The ordinals travel between ranks. */
public enum Datatype {
    FLOAT32(4),
    FLOAT64(8),
    FLOAT16(2),
    BFLOAT16(2),
    INT8(1),
    UINT8(1),
    INT16(2),
    INT32(4),
    INT64(8),
    BOOL(1),
    COMPLEX64(8),
    COMPLEX128(16),
    FLOAT8_E4M3(1),
    FLOAT8_E5M2(1);

    private final int byteSize;

    Datatype(int byteSize) {
        this.byteSize = byteSize;
    }

    public int byteSize() {
        return byteSize;
    }

    public boolean isFloatingPoint() {
        return this == FLOAT32 || this == FLOAT64 || isNarrowFloat();
    }

    /** Returns whether it has fewer bits than a float32, in which it is therefore combined. */
    public boolean isNarrowFloat() {
        return this == FLOAT16 || this == BFLOAT16 || this == FLOAT8_E4M3 || this == FLOAT8_E5M2;
    }

    public boolean isComplex() {
        return this == COMPLEX64 || this == COMPLEX128;
    }

    /** Returns the type of a complex number's two parts, or else this one. */
    public Datatype real() {
        return this == COMPLEX64 ? FLOAT32 : this == COMPLEX128 ? FLOAT64 : this;
    }

    /** Returns the name as PyTorch spells it. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT) + (this == FLOAT8_E4M3 ? "fn" : "");
    }
}
