package io.rankwire.internal.collective.algorithm;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.stream.IntStream;

/** Finds the ranks of one colour, ordered by key and then by rank. Colours and keys travel with the agreement. */
final class Split extends Algorithm {
    private final int color;
    private final int key;

    int[] members = {};

    Split(Algorithms shared, int color, int key) {
        super(shared, Call.SPLIT, Operands.NONE, true);
        this.color = color;
        this.key = key;
    }

    @Override
    MemorySegment attachment() {
        return MemorySegment.ofArray(new int[] {color, key});
    }

    @Override
    boolean run(Agreement agreed, int number) {
        members = IntStream.range(0, size())
                .filter(member -> word(agreed, member, 0) == color)
                .boxed()
                .sorted(Comparator.comparingInt(member -> word(agreed, member, 1)))
                .mapToInt(Integer::intValue)
                .toArray();
        return false;
    }

    private static int word(Agreement agreed, int member, long index) {
        return agreed.attachment(member, index * Integer.BYTES, Integer.BYTES).get(JAVA_INT_UNALIGNED, 0);
    }
}
