package io.rankwire.gloo.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("unit")
class SlotsTest {
    /** A tag has fewer bits for the number than a slot has, which a job notices only after hours. */
    @ParameterizedTest
    @ValueSource(longs = {0, (1 << 28) - 1, 1 << 28, (1L << 32) - 1, 1L << 32, (1L << 40) + 5})
    void aCollectiveKeepsItsSlotHoweverLongTheJobRuns(long number) {
        for (int kind = Slots.GATHER; kind <= Slots.ALL_TO_ALL; kind++) {
            long slot = ((long) kind << 56) + ((number % (1L << 32)) << 24);
            int tag = Slots.tag(kind, number);
            assertThat(tag).isNotNegative().isEqualTo(Slots.tag(slot));
            assertThat(Slots.ofCollective(tag, number + 1)).isEqualTo(slot);
            assertThat(Slots.ofCollective(tag, number + 100_000)).isEqualTo(slot);
        }
    }
}
