package io.rankwire.internal.progress;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.internal.p2p.Communicator;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class LookInPaceTest {
    private final LookInPace pace = new LookInPace();

    private long[] pausesInMillis(int looks) {
        return LongStream.generate(() -> pace.nextPauseNanos() / 1_000_000)
                .limit(looks)
                .toArray();
    }

    @Test
    void looksGetRarerUpToALimitUntilWorkIsLeft() {
        assertThat(pausesInMillis(8)).containsOnly(1);
        assertThat(pace.reset()).as("a short pause has to be cut").isFalse();
        assertThat(pausesInMillis(1000)).isSorted().startsWith(1).endsWith(8);
        assertThat(pace.reset()).as("a long pause has to be cut").isTrue();
        assertThat(pausesInMillis(8)).containsOnly(1);
    }

    @Test
    void aPendingRequestKeepsThemFrequent() {
        pace.requests = 1;
        assertThat(pausesInMillis(1000)).containsOnly(1);
    }

    @Test
    void aRequestCountsForAsLongAsItIsPending() {
        Rankwire.runLocal(1, world -> {
            Request cancelled = world.irecv(Tensor.wrap(new int[1]), 0, 0);
            Request matched = world.irecv(Tensor.wrap(new int[1]), 0, 1);
            assertThat(requestsOf(world)).isEqualTo(2);
            assertThat(cancelled.cancel()).isTrue();
            Request.awaitAll(world.isend(Tensor.wrap(new int[1]), 0, 1), matched, world.barrierAsync());
            assertThat(requestsOf(world)).isZero();
        });
    }

    private static int requestsOf(ProcessGroup world) {
        ProgressEngine progress = ((Communicator) ((Supplier<?>) world).get()).engine.progress;
        return progress.call(() -> progress.lookIns.requests);
    }
}
