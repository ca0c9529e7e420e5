package io.rankwire.internal.progress;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CompilerPausesTest {
    private static final long WAIT_NANOS = 5_000;

    private long nowNanos;
    private long pausedNanos;
    private int looks;
    private boolean busy = true;
    private final CompilerPauses pauses = new CompilerPauses(this::look, () -> nowNanos, nanos -> {
        nowNanos += nanos;
        pausedNanos += nanos;
    });

    private boolean look() {
        looks++;
        return busy;
    }

    private void waitOften(int waits) {
        for (int i = 0; i < waits; i++) {
            nowNanos += WAIT_NANOS;
            pauses.onWait();
        }
    }

    @Test
    void aShortProgramNeverPausesOrLooks() {
        waitOften(CompilerPauses.FIRST_WAITS);
        assertThat(looks).isZero();
        assertThat(pausedNanos).isZero();
    }

    @Test
    void aBusyCompilerGetsMostOfTheTimeAndTheRankKeepsSome() {
        waitOften(100_000);
        assertThat((double) pausedNanos / nowNanos).isBetween(0.75, 0.9);
    }

    @Test
    void anIdleOneCostsAHundredLooksASecond() {
        waitOften(2 * CompilerPauses.FIRST_WAITS);
        busy = false;
        pausedNanos = 0;
        looks = 0;
        waitOften((int) (1_000_000_000 / WAIT_NANOS));
        assertThat(pausedNanos).isZero();
        assertThat(looks).isBetween(90, 101);
    }
}
