package io.rankwire.contract;

import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.rankwire.DeadlockDetection;
import io.rankwire.DeadlockException;
import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.testing.BetweenProcesses;
import io.rankwire.testing.Cue;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import io.rankwire.testing.Warnings;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clause 14: a cycle that some other thread might still break is logged once, and the waits go on. */
class SuspicionTest {
    enum Sender {
        PLATFORM,
        DAEMON,
        VIRTUAL,
        CHILD_OF_VIRTUAL,
        COMMON_POOL,
        TIMER;

        void start(Runnable task) {
            switch (this) {
                case PLATFORM ->
                    Thread.ofPlatform().daemon(false).name("QueuePoller").start(task);
                case DAEMON ->
                    Thread.ofPlatform().daemon().name("rankwire-loader").start(task);
                case VIRTUAL -> Thread.ofVirtual().start(task);
                case CHILD_OF_VIRTUAL -> Thread.ofVirtual().start(() -> new Thread(task).start());
                case COMMON_POOL ->
                    CompletableFuture.delayedExecutor(0, TimeUnit.SECONDS).execute(task);
                case TIMER ->
                    CompletableFuture.delayedExecutor(2, TimeUnit.SECONDS).execute(task);
            }
        }
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void warnModeOnlyEverWarns(Transport transport) {
        sendOnceWarned(transport, options -> options.deadlockDetection(DeadlockDetection.WARN), Sender.DAEMON, 31_337);
    }

    @ParameterizedTest
    @CsvSource({"SHM, PLATFORM", "TCP, PLATFORM", "SHM, DAEMON", "TCP, VIRTUAL", "SHM, COMMON_POOL", "TCP, TIMER"})
    @Execution(CONCURRENT)
    void aThreadThatMightStillSendTurnsTheReportIntoAWarning(Transport transport, Sender sender) {
        sendOnceWarned(transport, Tuning.DEFAULTS, sender, 31_338);
    }

    /** These share the test's JVM, so each runs alone, or another's threads would do. */
    @ParameterizedTest
    @CsvSource({"DAEMON, 31339", "VIRTUAL, 31340", "COMMON_POOL, 31341", "CHILD_OF_VIRTUAL, 31343"})
    void soDoesOneThatALocalRankHasStarted(Sender sender, int tag) {
        sendOnceWarned(Transport.LOCAL, Tuning.DEFAULTS, sender, tag);
    }

    @BetweenProcesses
    @Execution(CONCURRENT)
    void soDoesAnyThreadBesideAnEmbeddedRank(Transport transport) {
        sendOnceWarned(transport, options -> options.embedded(true), Sender.PLATFORM, 31_342);
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void idlePoolsHideNoDeadlock(Transport transport) {
        transport.run(2, world -> {
            try (ExecutorService pool = Executors.newCachedThreadPool();
                    ScheduledExecutorService timer = Executors.newScheduledThreadPool(1)) {
                pool.submit(() -> world.tryProbe(0)).get();
                timer.schedule(() -> {}, 1, TimeUnit.MILLISECONDS).get();
                CompletableFuture.runAsync(() -> {}, CompletableFuture.delayedExecutor(1, TimeUnit.MILLISECONDS))
                        .get();
                assertThatThrownBy(() -> world.recvNew(next(world))).isInstanceOf(DeadlockException.class);
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"SHM, false", "TCP, true"})
    @Execution(CONCURRENT)
    void norIsItADeadlockWhileWorkMovesWhereNoCallShowsIt(Transport transport, boolean inAnotherWorld) {
        transport.run(2, world -> {
            Runnable send = () -> world.send(number(7), 1, 0);
            if (world.rank() == 1) {
                world.send(world.recvNew(0).tensor(), 0, 0);
            } else if (inAnotherWorld) {
                try (ProcessGroup other =
                        Rankwire.init(Options.builder().worldSize(1).build())) {
                    var _ = other.irecv(number(0), 0, 0)
                            .toFuture()
                            .thenRun(() -> work(2500))
                            .thenRun(send);
                    other.send(number(1), 0, 0);
                    world.recvNew(1);
                }
            } else {
                try (ExecutorService pool = Executors.newSingleThreadExecutor();
                        ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
                    CompletableFuture<Void> chain = CompletableFuture.completedFuture(null);
                    for (int i = 0; i < 300; i++) {
                        chain = chain.thenRunAsync(() -> work(8), virtual).thenRunAsync(() -> work(4), pool);
                    }
                    var _ = chain.thenRun(send);
                    world.recvNew(1);
                }
            }
        });
    }

    private static void work(long millis) {
        assertThatNoException().isThrownBy(() -> Thread.sleep(millis));
    }

    private static void sendOnceWarned(Transport transport, Tuning tuning, Sender sender, int tag) {
        Cue warned = new Cue();
        transport.run(2, tuning, world -> {
            Warnings warnings = Warnings.fromNow();
            FutureTask<Void> late = new FutureTask<>(() -> {
                Poll.until(
                        "a warning",
                        () -> warned.isGiven()
                                || !warnings.containing("tag=" + tag).isEmpty());
                warned.give();
                // Long enough for a report that repeats to show.
                Thread.sleep(Duration.ofSeconds(2));
                world.send(number(7), next(world), tag);
                return null;
            });
            // The common pool of local ranks may have only one thread.
            boolean sendsLate = transport != Transport.LOCAL || world.rank() == 1;
            if (sendsLate) {
                sender.start(late);
            }
            assertThat(world.recvNew(next(world), tag).tensor().getLong(0)).isEqualTo(7);
            if (sendsLate) {
                late.get();
            } else {
                world.send(number(7), 1, tag);
            }
            int ranksInThisJvm = transport == Transport.LOCAL ? world.size() : 1;
            assertThat(warnings.containing("tag=" + tag))
                    .hasSizeLessThanOrEqualTo(ranksInThisJvm)
                    .allSatisfy(report ->
                            assertThat(report).contains("src=0", "src=1", "SuspicionTest.java:", "might still send"));
        });
    }
}
