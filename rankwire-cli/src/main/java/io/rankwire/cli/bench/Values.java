package io.rankwire.cli.bench;

import io.rankwire.DType;
import io.rankwire.Tensor;
import java.util.Optional;
import java.util.stream.IntStream;

/** An endless run of small whole numbers, to fill tensors with and to compare them to. Sums of them are exact. */
final class Values {
    /** A prime, so that data which has slipped by a page or a chunk does not look right. */
    private static final int PERIOD = 251;

    private static final int CHUNK = PERIOD * 256;

    private final int[] period;

    private Values(IntStream period) {
        this.period = period.toArray();
    }

    /** Returns what a rank's input holds. It has no zero, which is what outputs start with. */
    static Values of(int rank) {
        return new Values(IntStream.range(0, PERIOD).map(i -> valueOf(rank, i)));
    }

    static Values sumOf(int ranks) {
        return new Values(IntStream.range(0, PERIOD)
                .map(i ->
                        IntStream.range(0, ranks).map(rank -> valueOf(rank, i)).sum()));
    }

    private static int valueOf(int rank, int index) {
        return 1 + (index * index + 37 * rank + index) % PERIOD;
    }

    /** Returns the run without its first elements. */
    Values from(long index) {
        return new Values(IntStream.range(0, PERIOD).map(i -> period[(int) ((index + i) % PERIOD)]));
    }

    void fill(Tensor tensor) {
        try (Tensor chunk = chunk(tensor)) {
            for (long at = 0; at < tensor.count(); at += CHUNK) {
                long length = Math.min(CHUNK, tensor.count() - at);
                tensor.slice(at, at + length).copyFrom(chunk.slice(0, length));
            }
        }
    }

    /** Describes the first element of a tensor that differs. */
    Optional<String> differenceTo(Tensor tensor) {
        try (Tensor expected = chunk(tensor);
                Tensor found = Tensor.zeros(tensor.dtype(), expected.count())) {
            for (long at = 0; at < tensor.count(); at += CHUNK) {
                long length = Math.min(CHUNK, tensor.count() - at);
                Tensor part = found.slice(0, length).copyFrom(tensor.slice(at, at + length));
                long offset = part.readOnlySegment()
                        .mismatch(expected.slice(0, length).readOnlySegment());
                if (offset >= 0) {
                    long index = offset / (part.byteSize() / length);
                    return Optional.of("element " + (at + index) + " is " + found.getDouble(index) + " instead of "
                            + expected.getDouble(index));
                }
            }
        }
        return Optional.empty();
    }

    /** Returns whole periods, or as much as a smaller tensor needs. */
    private Tensor chunk(Tensor like) {
        int length = (int) Math.min(CHUNK, like.count());
        Tensor chunk = Tensor.zeros(like.dtype(), length);
        if (like.dtype() == DType.UINT8) {
            byte[] bytes = new byte[length];
            IntStream.range(0, length).forEach(i -> bytes[i] = (byte) period[i % PERIOD]);
            return chunk.copyFrom(bytes);
        }
        float[] floats = new float[length];
        IntStream.range(0, length).forEach(i -> floats[i] = period[i % PERIOD]);
        return chunk.copyFrom(floats);
    }
}
