package io.rankwire.internal.type;

import java.util.Arrays;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Checks, compares and prints shapes. */
public final class Shapes {
    /** Stands for any shape of one dimension. Nobody changes it. */
    @SuppressWarnings("MutablePublicArray")
    public static final long[] FLAT = {0};

    public static final int MAX_DIMENSIONS = 64;

    private Shapes() {}

    /** Returns the size of a tensor, or throws {@link IllegalArgumentException} if none can have this shape. */
    public static long byteSize(Datatype dtype, long[] shape) {
        if (shape.length > MAX_DIMENSIONS) {
            throw new IllegalArgumentException(
                    "a shape has at most " + MAX_DIMENSIONS + " dimensions, and this has " + shape.length);
        }
        long bytes = dtype.byteSize();
        boolean empty = false;
        for (long length : shape) {
            if (length < 0) {
                throw new IllegalArgumentException(describe(dtype, shape) + " has a negative dimension, " + length);
            }
            if (length == 0) {
                empty = true;
            } else if (bytes > Long.MAX_VALUE / length) {
                throw new IllegalArgumentException(describe(dtype, shape) + " overflows: it is over 2^63 bytes");
            } else {
                bytes *= length;
            }
        }
        return empty ? 0 : bytes;
    }

    /** Returns whether tensors of equal element count may be copied into each other. */
    public static boolean fit(long[] a, long[] b) {
        return a.length == 1 || b.length == 1 || Arrays.equals(a, b);
    }

    /** Returns whether a shape says how elements are laid out. That of a flat or an empty tensor does not. */
    public static boolean hasRows(long[] shape) {
        for (long length : shape) {
            if (length == 0) {
                return false;
            }
        }
        return shape.length > 1;
    }

    /** Returns a shape with another first dimension. */
    public static long[] withLength(long[] shape, long length) {
        long[] other = shape.clone();
        other[0] = length;
        return other;
    }

    /**
     * Returns the shape of each of some equal parts of a tensor that {@linkplain #hasRows has rows}, or null if the cuts
     * would fall inside rows. Leading dimensions of 1 do not count, so a stack and a join give the same answer.
     */
    public static long @Nullable [] cut(long[] shape, int parts) {
        int outer = firstAboveOne(shape, shape.length - 1);
        if (shape[outer] % parts != 0) {
            return null;
        }
        long[] part = shape.clone();
        part[outer] /= parts;
        return Arrays.copyOfRange(part, firstAboveOne(part, part.length - 2), part.length);
    }

    private static int firstAboveOne(long[] shape, int last) {
        int dimension = 0;
        while (dimension < last && shape[dimension] == 1) {
            dimension++;
        }
        return dimension;
    }

    /** Returns text such as {@code float32[2,3]}. */
    public static String describe(Datatype dtype, long[] shape) {
        StringJoiner text = new StringJoiner(",", dtype + "[", "]");
        for (long length : shape) {
            text.add(Long.toString(length));
        }
        return text.toString();
    }
}
