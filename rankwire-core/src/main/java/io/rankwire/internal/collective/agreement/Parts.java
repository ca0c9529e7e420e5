package io.rankwire.internal.collective.agreement;

import io.rankwire.internal.memory.storage.Region;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** For each rank of a group, the bytes of one tensor that go to it or come from it. */
public final class Parts {
    public final long[] offsets;
    public final long[] bytes;

    private Parts(int size) {
        offsets = new long[size];
        bytes = new long[size];
    }

    /** Cuts a tensor by counts, or evenly if there are none. Without a tensor all parts are empty. */
    public static Parts cut(int size, @Nullable Region tensor, long @Nullable [] counts) {
        if (tensor == null) {
            return new Parts(size);
        }
        return counts == null
                ? even(size, tensor.bytes())
                : of(counts, tensor.dtype().byteSize());
    }

    /** The whole tensor for one rank. */
    public static Parts only(int size, int member, long bytes) {
        Parts parts = new Parts(size);
        parts.bytes[member] = bytes;
        return parts;
    }

    /** The whole tensor for every rank. */
    public static Parts same(int size, long bytes) {
        Parts parts = new Parts(size);
        Arrays.fill(parts.bytes, bytes);
        return parts;
    }

    /** Equal parts in rank order. */
    public static Parts even(int size, long totalBytes) {
        Parts parts = same(size, totalBytes / size);
        Arrays.setAll(parts.offsets, member -> member * parts.bytes[0]);
        return parts;
    }

    /** Parts of the given numbers of elements, in rank order. */
    private static Parts of(long[] counts, int elementBytes) {
        Parts parts = new Parts(counts.length);
        long offset = 0;
        for (int member = 0; member < counts.length; member++) {
            parts.offsets[member] = offset;
            parts.bytes[member] = counts[member] * elementBytes;
            offset += parts.bytes[member];
        }
        return parts;
    }

    public long largest() {
        long largest = 0;
        for (long part : bytes) {
            largest = Math.max(largest, part);
        }
        return largest;
    }
}
