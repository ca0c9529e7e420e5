package io.rankwire;

import io.rankwire.internal.type.Datatype;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;

/** The type of a tensor's elements. Elements are stored in the machine's byte order. */
public enum DType {

    /** IEEE 754 single precision, Java's {@code float}. */
    FLOAT32(Datatype.FLOAT32),
    /** IEEE 754 double precision, Java's {@code double}. */
    FLOAT64(Datatype.FLOAT64),
    /** IEEE 754 half precision. */
    FLOAT16(Datatype.FLOAT16),
    /** The upper 16 bits of a {@code float}. */
    BFLOAT16(Datatype.BFLOAT16),
    /** Java's {@code byte}. */
    INT8(Datatype.INT8),
    /** An integer from 0 to 255. */
    UINT8(Datatype.UINT8),
    /** Java's {@code short}. */
    INT16(Datatype.INT16),
    /** Java's {@code int}. */
    INT32(Datatype.INT32),
    /** Java's {@code long}. */
    INT64(Datatype.INT64),
    /** One byte that holds 0 or 1. */
    BOOL(Datatype.BOOL),
    /** A real and an imaginary {@code float}. {@link Tensor#viewAsReal} reaches both. */
    COMPLEX64(Datatype.COMPLEX64),
    /** A real and an imaginary {@code double}. */
    COMPLEX128(Datatype.COMPLEX128),
    /** PyTorch's {@code float8_e4m3fn}, with 4 bits of exponent and 3 of fraction. It has no infinity, and saturates at 448. */
    FLOAT8_E4M3(Datatype.FLOAT8_E4M3),
    /** PyTorch's {@code float8_e5m2}, with 5 bits of exponent and 2 of fraction. */
    FLOAT8_E5M2(Datatype.FLOAT8_E5M2);

    private static final Map<Datatype, DType> BY_TYPE = new EnumMap<>(Datatype.class);

    static {
        for (DType dtype : values()) {
            BY_TYPE.put(dtype.type, dtype);
        }
    }

    final Datatype type;

    DType(Datatype type) {
        this.type = type;
    }

    static DType of(Datatype type) {
        return Objects.requireNonNull(BY_TYPE.get(type));
    }

    /** Returns the size of one element in bytes. */
    public int byteSize() {
        return type.byteSize();
    }

    /** Returns whether this is a floating-point type. As in PyTorch, a complex one is not. */
    public boolean isFloatingPoint() {
        return type.isFloatingPoint();
    }

    /** Returns whether this is one of the two complex types. */
    public boolean isComplex() {
        return type.isComplex();
    }

    /** Returns the name as PyTorch spells it, such as {@code float32}. */
    @Override
    public String toString() {
        return type.toString();
    }
}
