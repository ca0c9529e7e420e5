package io.rankwire.contract;

import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.rankwire.DeadlockDetection;
import io.rankwire.DeadlockException;
import io.rankwire.ProcessGroup;
import io.rankwire.testing.BetweenProcesses;
import io.rankwire.testing.Cue;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Warnings;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.parallel.Execution;

/** Clause 14: a cycle that some other thread might still break is logged once, and the waits go on. */
class SuspicionTest {
    private static final int TAG = 31_337;

    @OnEveryTransport
    @Execution(CONCURRENT)
    void warnModeOnlyEverWarns(Transport transport) {
        Cue warned = new Cue();
        transport.run(
                2,
                options -> options.deadlockDetection(DeadlockDetection.WARN),
                world -> sendOnceWarned(
                        world, transport, warned, Thread.ofPlatform().daemon()));
    }

    @BetweenProcesses
    @Execution(CONCURRENT)
    void aThreadThatMightStillSendTurnsTheReportIntoAWarning(Transport transport) {
        Cue warned = new Cue();
        transport.run(
                2,
                world -> sendOnceWarned(
                        world, transport, warned, Thread.ofPlatform().daemon(false)));
    }

    @BetweenProcesses
    void anEmbeddedRankDisregardsThreadsThatHaveNotUsedItsWorld(Transport transport) {
        transport.run(2, options -> options.embedded(true), world -> {
            CountDownLatch thrown = new CountDownLatch(1);
            Helper bystander = Threads.start(Thread.ofPlatform().daemon(false), thrown::await);
            try {
                assertThatThrownBy(() -> world.recvNew(next(world))).isInstanceOf(DeadlockException.class);
            } finally {
                thrown.countDown();
            }
            bystander.join();
        });
    }

    private static void sendOnceWarned(ProcessGroup world, Transport transport, Cue warned, Thread.Builder kind)
            throws InterruptedException {
        Warnings warnings = Warnings.fromNow();
        Helper helper = Threads.start(kind, () -> {
            Poll.until(
                    "a warning",
                    () -> warned.isGiven() || !warnings.containing("tag=" + TAG).isEmpty());
            warned.give();
            // Long enough for a report that repeats to show.
            Thread.sleep(Duration.ofSeconds(2));
            world.send(number(7), next(world), TAG);
        });
        assertThat(world.recvNew(next(world), TAG).tensor().getLong(0)).isEqualTo(7);
        helper.join();
        int ranksInThisJvm = transport == Transport.LOCAL ? world.size() : 1;
        assertThat(warnings.containing("tag=" + TAG))
                .hasSizeLessThanOrEqualTo(ranksInThisJvm)
                .allSatisfy(report -> assertThat(report).contains("src=0", "src=1", "SuspicionTest.java:"));
    }
}
