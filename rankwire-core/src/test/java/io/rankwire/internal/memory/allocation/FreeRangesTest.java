package io.rankwire.internal.memory.allocation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FreeRangesTest {
    private static final int SPACE = 500;

    private record Taken(int offset, int length) {}

    @ParameterizedTest
    @ValueSource(ints = {1, 5, 40, 300})
    void takesTheBestFitThatABitmapHas(int longest) {
        SplittableRandom random = new SplittableRandom(longest);
        FreeRanges ranges = new FreeRanges(SPACE);
        BitSet used = new BitSet();
        used.set(SPACE);
        List<Taken> taken = new ArrayList<>();
        for (int step = 0; step < 5_000 || !taken.isEmpty(); step++) {
            if (step < 5_000 && (taken.isEmpty() || random.nextInt(100) < 60)) {
                int length = 1 + random.nextInt(longest);
                long offset = ranges.take(length);
                assertThat(offset).isEqualTo(bestFit(used, length));
                if (offset != FreeRanges.NONE) {
                    used.set((int) offset, (int) offset + length);
                    taken.add(new Taken((int) offset, length));
                }
            } else {
                Taken given = taken.remove(random.nextInt(taken.size()));
                ranges.give(given.offset, given.length);
                used.clear(given.offset, given.offset + given.length);
            }
        }
        assertThat(ranges.take(SPACE)).as("the whole space, merged again").isZero();
    }

    private static long bestFit(BitSet used, int length) {
        long best = FreeRanges.NONE;
        int bestLength = Integer.MAX_VALUE;
        for (int from = used.nextClearBit(0); from < SPACE; from = used.nextClearBit(used.nextSetBit(from))) {
            int gap = used.nextSetBit(from) - from;
            if (gap >= length && gap < bestLength) {
                best = from;
                bestLength = gap;
            }
        }
        return best;
    }
}
