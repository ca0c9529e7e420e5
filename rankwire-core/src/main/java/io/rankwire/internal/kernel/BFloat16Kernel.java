package io.rankwire.internal.kernel;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;

/**
 * For inputs and outputs that are all bfloat16. A loop over both shorts and floats does not compile to vector instructions, so
 * this takes two elements as one int. Its floats are in another order than the elements: all the low halves, then all the high.
 */
final class BFloat16Kernel extends FloatKernel {
    private static final int HIGH_HALF = 0xFFFF_0000;

    private final int[] lows = new int[LENGTH / 2];
    private final int[] highs = new int[LENGTH / 2];
    private final MemorySegment lowsMemory = MemorySegment.ofArray(lows);
    private final MemorySegment highsMemory = MemorySegment.ofArray(highs);

    /** Returns whether a block holds whole pairs, and more than a few. */
    static boolean suits(int count) {
        return count % 2 == 0 && count >= 2 * FEW;
    }

    @Override
    void load(Datatype dtype, MemorySegment from, long at, int count, boolean isFirst) {
        long bytes = (long) count * Short.BYTES;
        Bytes.copy(from, at, lowsMemory, 0, bytes);
        split(lows, highs, count / 2);
        Bytes.copy(lowsMemory, 0, isFirst ? result : operand, 0, bytes);
        Bytes.copy(highsMemory, 0, isFirst ? result : operand, bytes, bytes);
    }

    private static void split(int[] lows, int[] highs, int pairs) {
        for (int i = 0; i < pairs; i++) {
            int pair = lows[i];
            highs[i] = pair & HIGH_HALF;
            lows[i] = pair << 16;
        }
    }

    @Override
    void store(Datatype dtype, MemorySegment to, long at, int count) {
        long bytes = (long) count * Short.BYTES;
        Bytes.copy(result, 0, lowsMemory, 0, bytes);
        Bytes.copy(result, bytes, highsMemory, 0, bytes);
        join(lows, highs, count / 2);
        Bytes.copy(lowsMemory, 0, to, at, bytes);
    }

    private static void join(int[] lows, int[] highs, int pairs) {
        for (int i = 0; i < pairs; i++) {
            lows[i] = Halves.roundToBFloat16(lows[i]) >>> 16 | (Halves.roundToBFloat16(highs[i]) & HIGH_HALF);
        }
    }
}
