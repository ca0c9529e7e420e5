package io.rankwire.internal.simulator;

import io.rankwire.internal.type.Datatype;
import java.util.Arrays;

/** The dtype and shape of a simulated tensor. */
@SuppressWarnings("ArrayRecordComponent")
record Layout(Datatype dtype, long... shape) {
    long bytes() {
        long bytes = dtype.byteSize();
        for (long length : shape) {
            bytes *= length;
        }
        return bytes;
    }

    boolean fits(Layout other) {
        return dtype == other.dtype
                && bytes() == other.bytes()
                && (shape.length == 1 || other.shape.length == 1 || Arrays.equals(shape, other.shape));
    }

    @Override
    public String toString() {
        return dtype + Arrays.toString(shape);
    }
}
