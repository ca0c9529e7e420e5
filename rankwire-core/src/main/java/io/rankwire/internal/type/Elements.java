package io.rankwire.internal.type;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** Converts between Java's numbers and the bits of each dtype. Offsets are in bytes and need no alignment. A complex number is read as its real part, and written with an imaginary part of 0. */
public final class Elements {
    /** A fill doubles its pattern by copying up to this size, which stays in the first-level cache. */
    private static final long PATTERN_BYTES = 16 << 10;

    private Elements() {}

    public static double getDouble(MemorySegment memory, long offset, Datatype dtype) {
        return switch (dtype) {
            case FLOAT32, COMPLEX64 -> memory.get(JAVA_FLOAT_UNALIGNED, offset);
            case FLOAT64, COMPLEX128 -> memory.get(JAVA_DOUBLE_UNALIGNED, offset);
            case FLOAT16 -> Float.float16ToFloat(memory.get(JAVA_SHORT_UNALIGNED, offset));
            case BFLOAT16 -> Float.intBitsToFloat(memory.get(JAVA_SHORT_UNALIGNED, offset) << 16);
            case FLOAT8_E4M3, FLOAT8_E5M2 -> Float8.of(dtype).toFloat(memory.get(JAVA_BYTE, offset));
            default -> (double) getLong(memory, offset, dtype);
        };
    }

    public static long getLong(MemorySegment memory, long offset, Datatype dtype) {
        return switch (dtype) {
            case INT8 -> memory.get(JAVA_BYTE, offset);
            case UINT8 -> Byte.toUnsignedLong(memory.get(JAVA_BYTE, offset));
            case BOOL -> memory.get(JAVA_BYTE, offset) == 0 ? 0 : 1;
            case INT16 -> memory.get(JAVA_SHORT_UNALIGNED, offset);
            case INT32 -> memory.get(JAVA_INT_UNALIGNED, offset);
            case INT64 -> memory.get(JAVA_LONG_UNALIGNED, offset);
            default -> truncate(getDouble(memory, offset, dtype), Datatype.INT64);
        };
    }

    public static long bitsOfDouble(double value, Datatype dtype) {
        return switch (dtype) {
            case FLOAT32, COMPLEX64 -> Float.floatToRawIntBits((float) value);
            case FLOAT64, COMPLEX128 -> Double.doubleToRawLongBits(value);
            case FLOAT16 -> Float.floatToFloat16((float) value);
            case BFLOAT16 -> bfloat16((float) value);
            case FLOAT8_E4M3, FLOAT8_E5M2 -> Float8.of(dtype).toBits((float) value);
            case BOOL -> value == 0 ? 0 : 1;
            default -> bitsOfLong(truncate(value, dtype), dtype);
        };
    }

    public static long bitsOfLong(long value, Datatype dtype) {
        long kept = switch (dtype) {
            case INT8 -> (byte) value;
            case UINT8 -> value & 0xFF;
            case INT16 -> (short) value;
            case INT32 -> (int) value;
            default -> value;
        };
        if (kept != value) {
            throw outOfRange(value, dtype);
        }
        if (dtype.real() == Datatype.FLOAT32) {
            // By way of a double it would be rounded twice.
            return Float.floatToRawIntBits((float) value);
        }
        if (dtype.isNarrowFloat()) {
            // As in PyTorch, straight to a float and from there.
            return bitsOfDouble((float) value, dtype);
        }
        return dtype.real().isFloatingPoint() || dtype == Datatype.BOOL ? bitsOfDouble((double) value, dtype) : value;
    }

    /** Returns the bits of the greatest value, or of the least. */
    static long bitsOfExtreme(boolean greatest, Datatype dtype) {
        long signBit = 1L << (Byte.SIZE * dtype.byteSize() - 1);
        return switch (dtype) {
            case BOOL -> greatest ? 1 : 0;
            case UINT8 -> greatest ? 0xFF : 0;
            case INT8, INT16, INT32, INT64 -> greatest ? signBit - 1 : signBit;
            default -> bitsOfDouble(greatest ? Double.POSITIVE_INFINITY : Double.NEGATIVE_INFINITY, dtype);
        };
    }

    /** Stores the low bits that one element takes. */
    public static void setBits(MemorySegment memory, long offset, Datatype dtype, long bits) {
        if (dtype.isComplex()) {
            setBits(memory, offset + dtype.real().byteSize(), dtype.real(), 0);
        }
        switch (dtype.real().byteSize()) {
            case 1 -> memory.set(JAVA_BYTE, offset, (byte) bits);
            case 2 -> memory.set(JAVA_SHORT_UNALIGNED, offset, (short) bits);
            case 4 -> memory.set(JAVA_INT_UNALIGNED, offset, (int) bits);
            default -> memory.set(JAVA_LONG_UNALIGNED, offset, bits);
        }
    }

    public static void fill(MemorySegment memory, long offset, long count, Datatype dtype, long bits) {
        if (count == 0) {
            return;
        }
        setBits(memory, offset, dtype, bits);
        long bytes = count * dtype.byteSize();
        for (long filled = dtype.byteSize(); filled < bytes; ) {
            long length = Math.min(Math.min(filled, PATTERN_BYTES), bytes - filled);
            MemorySegment.copy(memory, offset, memory, offset + filled, length);
            filled += length;
        }
    }

    /** Rounds to the nearest, and a tie to the even neighbour. */
    private static short bfloat16(float value) {
        if (Float.isNaN(value)) {
            return 0x7FC0;
        }
        int bits = Float.floatToRawIntBits(value);
        return (short) ((bits + 0x7FFF + ((bits >>> 16) & 1)) >>> 16);
    }

    private static long truncate(double value, Datatype dtype) {
        if (!(value >= -0x1p63 && value < 0x1p63)) {
            throw outOfRange(value, dtype);
        }
        return (long) value;
    }

    private static IllegalArgumentException outOfRange(Object value, Datatype dtype) {
        return new IllegalArgumentException(value + " is out of the range of " + dtype + "; use a dtype that holds it");
    }
}
