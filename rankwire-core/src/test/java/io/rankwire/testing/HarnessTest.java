package io.rankwire.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.Tensor;
import org.junit.jupiter.api.Test;

/** The suite proves nothing unless the harness runs every rank and notices when one fails. */
class HarnessTest {
    @OnEveryTransport
    void everyRankRunsWhereTheTransportSays(Transport transport) {
        long testPid = ProcessHandle.current().pid();
        Cue ran = new Cue(3);
        transport.run(3, world -> {
            assertThat(world.size()).isEqualTo(3);
            assertThat(ProcessHandle.current().pid() == testPid).isEqualTo(transport == Transport.LOCAL);
            ran.give();
        });
        assertThat(ran.isGiven()).isTrue();
    }

    @OnEveryTransport
    void aFailingRankFailsTheTestAndNotTheNext(Transport transport) {
        // If this transport is to be skipped, that must happen outside the assertion.
        transport.run(2, world -> world.barrier());
        assertThatThrownBy(() -> transport.run(2, world -> {
                    if (world.rank() == 1) {
                        throw new ArithmeticException("planted");
                    }
                    world.barrier();
                }))
                .isInstanceOf(AssertionError.class)
                .hasMessageContainingAll("rank 1", "ArithmeticException: planted")
                .hasStackTraceContaining("HarnessTest.java");
        transport.run(2, world -> world.barrier());
    }

    @Test
    void aJobCanBeFrozenAndKilledAndLeavesNoProcess() {
        Cue started = new Cue(2);
        Cue never = new Cue();
        ProcessHandle frozen;
        try (Job job = Job.start(Transport.TCP, 2, Tuning.DEFAULTS, world -> {
            started.give();
            never.await();
        })) {
            started.await();
            frozen = ProcessHandle.of(job.pid(0)).orElseThrow();
            job.freeze(0);
            job.kill(1);
            assertThatThrownBy(() -> job.awaitSuccess(1)).hasMessageContaining("rank 1: GONE, exit code 137");
        }
        assertThat(frozen.isAlive()).isFalse();
    }

    @Test
    void noiseShowsAShiftAForeignSeedAndOneWrongByte() {
        Tensor noise = Noise.of(300_000, 1);
        Noise.check(noise, 1);
        assertThatThrownBy(() -> Noise.check(noise.slice(64, 300_000), 1)).isInstanceOf(AssertionError.class);
        assertThatThrownBy(() -> Noise.check(noise, 2)).isInstanceOf(AssertionError.class);
        noise.setLong(299_999, 0);
        assertThatThrownBy(() -> Noise.check(noise, 1)).hasMessageContaining("byte 299999");
    }
}
