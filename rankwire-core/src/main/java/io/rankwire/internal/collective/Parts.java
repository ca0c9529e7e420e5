package io.rankwire.internal.collective;

import java.util.Arrays;

/** For each rank of a group, the bytes of one tensor that go to it or come from it. */
final class Parts {
    final long[] offsets;
    final long[] bytes;

    private Parts(int size) {
        offsets = new long[size];
        bytes = new long[size];
    }

    static Parts none(int size) {
        return new Parts(size);
    }

    /** The whole tensor for one rank. */
    static Parts only(int size, int member, long bytes) {
        Parts parts = new Parts(size);
        parts.bytes[member] = bytes;
        return parts;
    }

    /** The whole tensor for every rank. */
    static Parts same(int size, long bytes) {
        Parts parts = new Parts(size);
        Arrays.fill(parts.bytes, bytes);
        return parts;
    }

    /** Equal parts in rank order. */
    static Parts even(int size, long totalBytes) {
        Parts parts = same(size, totalBytes / size);
        Arrays.setAll(parts.offsets, member -> member * parts.bytes[0]);
        return parts;
    }

    /** Parts of the given numbers of elements, in rank order. */
    static Parts of(long[] counts, int elementBytes) {
        Parts parts = new Parts(counts.length);
        long offset = 0;
        for (int member = 0; member < counts.length; member++) {
            parts.offsets[member] = offset;
            parts.bytes[member] = counts[member] * elementBytes;
            offset += parts.bytes[member];
        }
        return parts;
    }
}
