package io.rankwire.internal.memory.storage;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;

/** Prints a tensor's values in nested brackets. */
public final class TensorText {
    private static final int WHOLE_UP_TO = 1000;
    private static final int EDGE = 3;
    private static final int MAX_CHARACTERS = 100_000;

    private final Region region;
    private final StringBuilder text = new StringBuilder();

    private TensorText(Region region) {
        this.region = region;
    }

    public static String of(Region region) {
        try (var _ = region.accessAll(false)) {
            if (region.count() == 0) {
                return "[]";
            }
            TensorText printer = new TensorText(region);
            printer.append(0, 0, region.bytes());
            return printer.text.toString();
        }
    }

    private void append(int dimension, long offset, long bytes) {
        if (dimension == region.shape().length) {
            // One at a time, so that a large tensor on a GPU is not fetched for the sake of its edges.
            try (Access access = region.read(offset / bytes, 1)) {
                text.append(element(access, access.offset(), region.dtype()));
            }
            return;
        }
        long length = region.shape()[dimension];
        boolean abridged = region.count() > WHOLE_UP_TO && length > 2 * EDGE;
        text.append('[');
        for (long i = 0; i < length; i++) {
            text.append(i == 0 ? "" : ", ");
            if (text.length() > MAX_CHARACTERS) {
                text.append("...");
                break;
            }
            if (abridged && i == EDGE) {
                text.append("..., ");
                i = length - EDGE;
            }
            append(dimension + 1, offset + i * (bytes / length), bytes / length);
        }
        text.append(']');
    }

    private static String element(Access access, long offset, Datatype dtype) {
        return switch (dtype) {
            case COMPLEX64, COMPLEX128 -> {
                String imaginary = element(access, offset + dtype.real().byteSize(), dtype.real());
                yield element(access, offset, dtype.real()) + (imaginary.startsWith("-") ? "" : "+") + imaginary + "j";
            }
            case FLOAT64 -> Double.toString(Elements.getDouble(access.memory(), offset, dtype));
            case FLOAT32, FLOAT16, BFLOAT16, FLOAT8_E4M3, FLOAT8_E5M2 ->
                Float.toString((float) Elements.getDouble(access.memory(), offset, dtype));
            case BOOL -> Boolean.toString(Elements.getLong(access.memory(), offset, dtype) != 0);
            default -> Long.toString(Elements.getLong(access.memory(), offset, dtype));
        };
    }
}
