package io.rankwire.internal.progress;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CoreContentionTest {
    private static final long MILLISECOND = 1_000_000;

    /** The clock's origin is arbitrary, and here it wraps around. */
    private long nowNanos = Long.MAX_VALUE - 500 * MILLISECOND;

    private final CoreContention contention = new CoreContention(nowNanos);

    private void loseSlices(int count, long millisApart) {
        for (int i = 0; i < count; i++) {
            nowNanos += millisApart * MILLISECOND;
            contention.onYield(nowNanos, true);
        }
    }

    @Test
    void burstsOfCompilingAreLetThrough() {
        for (int burst = 0; burst < 10; burst++) {
            loseSlices(175, 4);
            assertThat(contention.keepsCore(nowNanos)).isFalse();
            nowNanos += 300 * MILLISECOND;
        }
    }

    @Test
    void aThreadThatStaysBusyIsYieldedToOnlyNowAndThen() {
        loseSlices(300, 4);
        for (int retry = 0; retry < 10; retry++) {
            assertThat(contention.keepsCore(nowNanos + 90 * MILLISECOND)).isTrue();
            assertThat(contention.keepsCore(nowNanos + 110 * MILLISECOND)).isFalse();
            loseSlices(1, 110);
        }
    }

    @Test
    void aPeerOnTheSameCoreIsSeldomKeptWaiting() {
        int kept = 0;
        for (int wait = 0; wait < 10_000; wait++) {
            kept += contention.keepsCore(nowNanos) ? 1 : 0;
            boolean preempted = wait % 10 == 0;
            loseSlices(preempted ? 0 : 1, 1);
            contention.onWaitEnded(false);
        }
        assertThat(kept).isBetween(1, 1000);
    }

    @Test
    void theCoreIsKeptForAsLongAsThatEndsSomeWaits() {
        loseSlices(300, 4);
        for (int wait = 0; wait < 1000; wait++) {
            assertThat(contention.keepsCore(nowNanos)).isTrue();
            loseSlices(wait % 4 == 0 ? 0 : 1, 4);
            contention.onWaitEnded(true);
        }
    }

    @Test
    void oneLossAfterTheThreadHasGoneIsNoContention() {
        loseSlices(300, 4);
        loseSlices(1, 300);
        assertThat(contention.keepsCore(nowNanos)).isFalse();
    }
}
