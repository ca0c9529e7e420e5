package io.rankwire.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import io.rankwire.internal.engine.Operands;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.stream.IntStream;

/** Finds the ranks of one colour, ordered by key and then by rank. Colours and keys travel with the opening. */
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
    boolean run(Opening opened, int number) {
        members = IntStream.range(0, size())
                .filter(member -> word(opened, member, 0) == color)
                .boxed()
                .sorted(Comparator.comparingInt(member -> word(opened, member, 1)))
                .mapToInt(Integer::intValue)
                .toArray();
        return false;
    }

    private static int word(Opening opened, int member, long index) {
        return opened.attachment(member, index * Integer.BYTES, Integer.BYTES).get(JAVA_INT_UNALIGNED, 0);
    }
}
