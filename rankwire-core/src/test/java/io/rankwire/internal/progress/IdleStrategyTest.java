package io.rankwire.internal.progress;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IdleStrategyTest {
    private static final long MILLISECOND = 1_000_000;
    private static final int WAITS = 1000;

    private final IdleStrategy idle = new IdleStrategy();

    /** Has a number of waits yield in vain for as long as they may, and returns the total. */
    private long waitInVain(int times) {
        long wastedNanos = 0;
        for (int i = 0; i < times; i++) {
            wastedNanos += idle.patienceNanos();
            idle.onYielded(idle.patienceNanos());
        }
        return wastedNanos;
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRankWhoseWaitsAreAllLongWastesLittleOnEach(boolean crowded) {
        idle.plan(crowded, 4, 0);
        assertThat(waitInVain(WAITS) / WAITS).isLessThan((crowded ? 11 : 21) * MILLISECOND / 10);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void shortWaitsEarnItTheTimeOfSeveralSlicesAndNoMore(boolean crowded) {
        idle.plan(crowded, 4, 0);
        waitInVain(WAITS);
        for (int i = 0; i < WAITS; i++) {
            idle.onYielded(MILLISECOND / 10);
        }
        assertThat(idle.patienceNanos()).isEqualTo(20 * MILLISECOND);
    }
}
