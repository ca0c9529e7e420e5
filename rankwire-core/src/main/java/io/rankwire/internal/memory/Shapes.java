package io.rankwire.internal.memory;

import io.rankwire.DType;
import java.util.Arrays;
import java.util.StringJoiner;

/** Checks, compares and prints shapes. */
public final class Shapes {
    public static final int MAX_DIMENSIONS = 64;

    private Shapes() {}

    /** Returns the size of a tensor, or throws {@link IllegalArgumentException} if none can have this shape. */
    public static long byteSize(DType dtype, long[] shape) {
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

    /** Returns text such as {@code float32[2,3]}. */
    public static String describe(DType dtype, long[] shape) {
        StringJoiner text = new StringJoiner(",", dtype + "[", "]");
        for (long length : shape) {
            text.add(Long.toString(length));
        }
        return text.toString();
    }
}
