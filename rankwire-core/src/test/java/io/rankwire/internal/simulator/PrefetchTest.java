package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.config.Limits;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.type.Datatype;
import io.rankwire.testing.Poll;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class PrefetchTest {
    private static final long MORE_THAN_ANY_MACHINE_HAS = 1L << 50;

    private long nowNanos;

    @Test
    @SuppressWarnings("restricted")
    void anOfferThatFallsDueWhileMemoryIsShortIsBufferedLater() {
        try (Cable loop = Cable.loop(2048, null)) {
            Driver rank = new Driver(
                    0, new Limits(Long.MAX_VALUE, Long.MAX_VALUE, 1L << 60, true), () -> nowNanos, loop.near());
            Operation huge = send(rank, MemorySegment.NULL.reinterpret(MORE_THAN_ANY_MACHINE_HAS));
            settle(rank);
            Operation small = send(rank, MemorySegment.ofArray(new byte[10_000]));
            settle(rank);
            assertThat(small.hasEnded()).as("buffered while memory is short").isFalse();

            rank.withdraw(huge, new Failure("taken back"));
            settle(rank);
            assertThat(small.hasEnded()).as("buffered afterwards").isTrue();
            assertThat(small.error()).isNull();
            rank.abort(new IllegalStateException("the test is over"));
        }
    }

    private static Operation send(Driver rank, MemorySegment memory) {
        long bytes = memory.byteSize();
        return rank.calls()
                .startSend(new Region(Storage.wrap(memory), 0, bytes, Datatype.INT8, new long[] {bytes}), 0, 0, false);
    }

    /** Memory may be sought on another thread. */
    private void settle(Driver rank) {
        Poll.until("the rank to come to rest", () -> {
            nowNanos += MORE_THAN_ANY_MACHINE_HAS;
            while (rank.advance()) {
                // The ring holds only a part of a message.
            }
            return !rank.hasLocalWork();
        });
    }
}
