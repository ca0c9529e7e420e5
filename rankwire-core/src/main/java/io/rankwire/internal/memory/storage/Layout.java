package io.rankwire.internal.memory.storage;

import io.rankwire.internal.memory.Rows;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Where the elements of a view that is not contiguous lie. In row-major order they form equal <i>runs</i> of adjacent bytes, and
 * the runs lie on a grid. A <i>position</i> counts the bytes as they travel, without the gaps.
 */
public final class Layout {
    /** A run may cost a cache miss, so this many take about as long as a step of a plain copy. */
    private static final long RUNS_PER_STEP = 8192;

    /** Null if there are no gaps, as in a transposed matrix. */
    final @Nullable Footprint footprint;

    final long extent;

    private final long runBytes;

    // The grid, innermost first, with strides in bytes.
    private final long[] counts;
    private final long[] strides;

    private Layout(long runBytes, long[] counts, long[] strides) {
        this.runBytes = runBytes;
        this.counts = counts;
        this.strides = strides;
        Footprint covered = Footprint.run(runBytes);
        for (int dimension : byStride(strides)) {
            covered = covered.times(counts[dimension], strides[dimension]);
        }
        this.footprint = covered.row() == null ? null : covered;
        this.extent = covered.extent();
    }

    /** Returns null for a contiguous view. The strides count elements, and must {@linkplain #nests nest}. */
    static @Nullable Layout of(int elementBytes, long[] shape, long[] elementStrides) {
        long runBytes = elementBytes;
        long[] counts = new long[shape.length];
        long[] strides = new long[shape.length];
        int used = 0;
        for (int dimension = shape.length - 1; dimension >= 0; dimension--) {
            long length = shape[dimension];
            long stride = elementStrides[dimension] * elementBytes;
            if (length == 0) {
                return null;
            } else if (used == 0 && stride == runBytes) {
                runBytes *= length;
            } else if (used > 0 && stride == strides[used - 1] * counts[used - 1]) {
                counts[used - 1] *= length;
            } else if (length > 1) {
                counts[used] = length;
                strides[used++] = stride;
            }
        }
        return used == 0 ? null : new Layout(runBytes, Arrays.copyOf(counts, used), Arrays.copyOf(strides, used));
    }

    /** Returns whether each stride passes over all that the smaller ones reach, and all stay within some elements. */
    static boolean nests(long[] shape, long[] strides, long elements) {
        long reach = 1;
        for (int dimension : byStride(strides)) {
            long steps = shape[dimension] - 1;
            if (steps > 0 && (strides[dimension] < reach || steps > (elements - reach) / strides[dimension])) {
                return false;
            }
            reach += steps * strides[dimension];
        }
        return reach <= elements;
    }

    /** Returns the dimensions by rising stride. Programs make views in their loops, and an insertion sort makes no garbage. */
    private static int[] byStride(long[] strides) {
        int[] order = new int[strides.length];
        for (int dimension = 0; dimension < order.length; dimension++) {
            int place = dimension;
            for (; place > 0 && strides[order[place - 1]] > strides[dimension]; place--) {
                order[place] = order[place - 1];
            }
            order[place] = dimension;
        }
        return order;
    }

    /** Returns the strides, in elements, with which another shape of as many elements views the same. Or null, if none do. */
    long @Nullable [] stridesFor(int elementBytes, long[] shape) {
        long[] found = new long[shape.length];
        long stride = 1;
        long left = runBytes / elementBytes;
        int next = 0;
        for (int dimension = shape.length - 1; dimension >= 0; dimension--) {
            if (left == 1 && next < counts.length && shape[dimension] > 1) {
                stride = strides[next] / elementBytes;
                left = counts[next++];
            }
            if (left % shape[dimension] != 0) {
                return null;
            }
            found[dimension] = stride;
            stride *= shape[dimension];
            left /= shape[dimension];
        }
        return found;
    }

    /** Returns how far from the first byte the one at a position lies. */
    long offsetOf(long position) {
        long offset = position % runBytes;
        long run = position / runBytes;
        for (int dimension = 0; run > 0; dimension++) {
            offset += run % counts[dimension] * strides[dimension];
            run /= counts[dimension];
        }
        return offset;
    }

    /** Returns the bytes from a position on as rows, if a long run starts there and all runs lie at one stride. */
    public @Nullable Rows rowsFrom(long position, MemorySegment memory, long origin) {
        return counts.length == 1 && runBytes >= Rows.MIN_ROW_BYTES && position % runBytes == 0
                ? new Rows(memory, origin + offsetOf(position), runBytes, strides[0])
                : null;
    }

    /** Returns how many bytes to copy in one step, of some that would be right if they were contiguous. */
    public long stepBytes(long contiguousBytes) {
        return Math.min(contiguousBytes, Math.min(runBytes, contiguousBytes) * RUNS_PER_STEP);
    }

    /** Copies some bytes from a position on to contiguous memory if it packs, and otherwise from there. */
    void copy(boolean packs, Block strided, long origin, long position, Block packed, long at, long bytes) {
        for (long done = 0; done < bytes; ) {
            long offset = origin + offsetOf(position + done);
            long length = Math.min(runBytes - (position + done) % runBytes, bytes - done);
            long runs = length < runBytes
                    ? 1
                    : Math.min((bytes - done) / runBytes, counts[0] - (position + done) / runBytes % counts[0]);
            runs = Math.min(runs, RUNS_PER_STEP);
            Runs.copy(packs, strided, offset, strides[0], packed, at + done, length, (int) runs);
            done += runs * length;
        }
    }
}
