package io.rankwire.contract;

import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.rankwire.DeadlockException;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Status;
import io.rankwire.Tensor;
import io.rankwire.WaitTimeoutException;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Job;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import io.rankwire.testing.Warnings;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;

/** Clauses 8, 12 and 14: joining a future is a wait like any other, and no ending cuts its callbacks off. */
class FutureTest {
    @OnEveryTransport
    @Execution(CONCURRENT)
    void joiningAFutureOrALaterStageFindsADeadlock(Transport transport) {
        transport.run(2, world -> {
            CompletableFuture<Status> future =
                    world.irecv(slot(), next(world), 1).toFuture();
            CompletableFuture<Integer> tag = future.thenApply(Status::tag);
            assertThatThrownBy(world.rank() == 0 ? () -> future.join() : () -> tag.get())
                    .isInstanceOf(DeadlockException.class)
                    .hasMessageContainingAll("src=0, tag=1", "src=1, tag=1", "FutureTest.java:");

            CompletableFuture<Status> second =
                    future.thenCompose(_ -> world.irecv(slot(), next(world), 2).toFuture());
            world.send(number(1), next(world), 1);
            assertThatThrownBy(second::join)
                    .isInstanceOf(DeadlockException.class)
                    .hasMessageContaining("tag=2");
            world.send(number(1), next(world), 2);
            assertThat(second.join().tag()).isEqualTo(2);
        });
    }

    @Test
    @Execution(CONCURRENT)
    void joiningEndsAtTheTimeout() {
        Cue timedOut = new Cue();
        Transport.LOCAL.run(2, options -> options.timeout(Duration.ofMillis(500)), world -> {
            if (world.rank() == 1) {
                timedOut.await();
                return;
            }
            assertThatThrownBy(world.irecv(slot(), 1, 5).toFuture()::join)
                    .isInstanceOf(WaitTimeoutException.class)
                    .hasMessageContainingAll("tag=5", "RANKWIRE_TIMEOUT");
            timedOut.give();
        });
    }

    @Test
    @Execution(CONCURRENT)
    void aStageThatSomethingElseCompletesEndsItsJoin() {
        Transport.LOCAL.run(1, world -> {
            Request never = world.irecv(slot(), 0);
            assertThatThrownBy(never.toFuture().orTimeout(1500, TimeUnit.MILLISECONDS)::join)
                    .hasCauseInstanceOf(TimeoutException.class);

            Helper interrupted = Threads.start(
                    () -> assertThatThrownBy(never.toFuture()::get).isInstanceOf(InterruptedException.class));
            interrupted.awaitAsleep().interrupt();
            interrupted.join();
            never.cancel();
        });
    }

    /** Returns once a slow callback has become due, which replies and then gives the cue. */
    private static void startSlowCallback(ProcessGroup world, Cue finished) {
        Request received = world.irecv(slot(), 0, 1);
        var _ = received.toFuture().thenRun(() -> {
            LockSupport.parkNanos(Duration.ofMillis(300).toNanos());
            world.send(number(7), 0, 2);
            finished.give();
        });
        world.send(number(0), 0, 0);
        received.await();
    }

    private static void promptAndAwaitReply(ProcessGroup world) {
        world.recvNew(1, 0);
        world.send(number(1), 1, 1);
        assertThat(recvNumber(world, 1, 2)).isEqualTo(7);
    }

    @OnEveryTransport
    void closingLetsACallbackFinishAndUseTheWorld(Transport transport) {
        Cue finished = new Cue();
        transport.run(2, world -> {
            if (world.rank() == 0) {
                promptAndAwaitReply(world);
                return;
            }
            startSlowCallback(world, finished);
            CompletableFuture<Boolean> cancelled = world.irecv(slot(), 1)
                    .toFuture()
                    .handleAsync((_, error) -> {
                        LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
                        return error != null;
                    });
            world.close();
            assertThat(finished.isGiven()).isTrue();
            assertThat(cancelled.getNow(false)).isTrue();
        });
    }

    @Test
    void soDoesAnExit() {
        Cue finished = new Cue();
        try (Job job = Job.start(Transport.SHM, 2, Tuning.DEFAULTS, world -> {
            if (world.rank() == 1) {
                startSlowCallback(world, finished);
                System.exit(0);
            }
            promptAndAwaitReply(world);
        })) {
            job.awaitSuccess(0);
            assertThat(job.awaitExit(1)).isZero();
            assertThat(finished.isGiven()).isTrue();
        }
    }

    @Test
    void aCallbackMayCloseTheWorldOrEndTheJvm() {
        try (Job job = Job.start(Transport.SHM, 2, options -> options.timeout(Duration.ofDays(1)), world -> {
            Request received = world.irecv(slot(), world.rank());
            CompletableFuture<Void> ended =
                    received.toFuture().thenRun(world.rank() == 0 ? world::close : () -> System.exit(3));
            world.send(number(1), world.rank());
            ended.get(1, TimeUnit.MINUTES);
        })) {
            job.awaitSuccess(0);
            assertThat(job.awaitExit(1)).isEqualTo(3);
        }
    }

    @Test
    void aCallbackThatOutlastsTheTimeoutIsWarnedOf() {
        Cue closed = new Cue();
        Transport.LOCAL.run(1, options -> options.timeout(Duration.ofMillis(300)), world -> {
            Warnings warnings = Warnings.fromNow();
            Request received = world.irecv(slot(), 0);
            CompletableFuture<Void> slow = received.toFuture().thenRun(closed::await);
            world.send(number(1), 0);
            received.await();
            world.close();
            closed.give();
            assertThat(warnings.containing("stopped waiting for 1 callback")).hasSize(1);
            slow.get(1, TimeUnit.MINUTES);
        });
    }

    @Test
    void aFutureExcusesALostSendOnlyIfTheProgramLooksAtItsError() {
        Cue posted = new Cue(3);
        Transport.LOCAL.run(4, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 3) {
                posted.await();
                return;
            }
            CompletableFuture<Status> sent = world.isend(number(1), 3).toFuture();
            CompletableFuture<?> stage = world.rank() == 1 ? sent.exceptionally(_ -> null) : sent.thenRun(() -> {});
            posted.give();
            Poll.until("the send to fail", stage::isDone);
            if (world.rank() == 0) {
                assertThatThrownBy(world::close).hasMessageContaining("never received");
            } else if (world.rank() == 2) {
                assertThatThrownBy(stage::join).hasCauseInstanceOf(PeerLostException.class);
            }
        });
    }

    @Test
    void aLookAtAStageThatAnotherRequestHasFailedExcusesThatOne() {
        Cue posted = new Cue(2);
        Transport.LOCAL.run(3, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 2) {
                posted.await();
                return;
            }
            CompletableFuture<Status> first = world.irecv(slot(), world.rank()).toFuture();
            CompletableFuture<Status> sent = world.isend(number(1), 2).toFuture();
            world.send(number(1), world.rank());
            posted.give();
            if (world.rank() == 0) {
                first.thenCompose(_ -> sent).exceptionally(_ -> null).join();
            } else {
                assertThatThrownBy(first.thenCombine(sent, (_, _) -> 0)::join)
                        .hasCauseInstanceOf(PeerLostException.class);
            }
            assertThatCode(world::close).doesNotThrowAnyException();
        });
    }

    @Test
    void aWaitThatExpiresExcusesNoLostSend() {
        Cue expired = new Cue();
        Transport.LOCAL.run(2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 1) {
                expired.await();
                return;
            }
            CompletableFuture<Status> sent =
                    world.withTimeout(Duration.ofMillis(50)).isend(number(1), 1).toFuture();
            assertThatThrownBy(() -> sent.get(1, TimeUnit.MILLISECONDS)).isInstanceOf(TimeoutException.class);
            assertThatThrownBy(sent::join).isInstanceOf(WaitTimeoutException.class);
            expired.give();
            assertThatThrownBy(world::close).hasMessageContaining("never received");
        });
    }

    @Test
    void joiningAStageDoesNotTakeTheTimeoutOfAnotherRequest() {
        Transport.LOCAL.run(1, world -> {
            Request control = world.withTimeout(Duration.ofMillis(1)).irecv(slot(), 0, 9);
            var _ = control.toFuture();
            CompletableFuture<Integer> slow = world.barrierAsync()
                    .toFuture()
                    .thenApplyAsync(_ -> 7, CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS));
            assertThat(slow.join()).isEqualTo(7);
            assertThat(control.cancel()).isTrue();
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void joiningSeesADeadlockInsideACallback(Transport transport) {
        transport.run(2, world -> {
            CompletableFuture<Void> stage =
                    world.barrierAsync().toFuture().thenRunAsync(() -> world.recv(slot(), next(world), 2));
            assertThatThrownBy(stage::join).hasMessageContaining("Deadlock").hasMessageContaining("tag=2");
        });
    }

    @Test
    void everyWayOfLookingAtTheErrorExcusesALostSend() {
        Executor direct = Runnable::run;
        List<Consumer<CompletableFuture<Status>>> looks = List.of(
                sent -> sent.handle((_, _) -> null).isDone(),
                sent -> sent.handleAsync((_, _) -> null).isDone(),
                sent -> sent.handleAsync((_, _) -> null, direct).isDone(),
                sent -> sent.whenCompleteAsync((_, _) -> {}).isDone(),
                sent -> sent.whenCompleteAsync((_, _) -> {}, direct).isDone(),
                sent -> sent.exceptionallyAsync(_ -> null).isDone(),
                sent -> sent.exceptionallyAsync(_ -> null, direct).isDone(),
                sent -> sent.exceptionallyCompose(_ -> sent).isDone(),
                sent -> sent.exceptionallyComposeAsync(_ -> sent).isDone(),
                sent -> sent.exceptionallyComposeAsync(_ -> sent, direct).isDone(),
                sent -> assertThatThrownBy(() -> sent.getNow(null)).hasCauseInstanceOf(PeerLostException.class),
                sent -> assertThat(sent.exceptionNow()).isInstanceOf(PeerLostException.class));
        Cue posted = new Cue(looks.size());
        Transport.LOCAL.run(looks.size() + 1, Tuning.NO_BUDGET, world -> {
            if (world.rank() == looks.size()) {
                posted.await();
                return;
            }
            CompletableFuture<Status> sent =
                    world.isend(number(1), looks.size()).toFuture();
            posted.give();
            Poll.until("the send to fail", sent::isCompletedExceptionally);
            looks.get(world.rank()).accept(sent);
            assertThatCode(world::close).doesNotThrowAnyException();
        });
    }

    @OnEveryTransport
    void closingWaitsForLaterStagesAndForTheirCollectives(Transport transport) {
        transport.run(2, world -> {
            Tensor sum = number(1);
            Request received = world.irecv(slot(), world.rank());
            CompletableFuture<Void> last = received.toFuture()
                    .thenRun(() -> LockSupport.parkNanos(
                            Duration.ofMillis(50 + 200L * world.rank()).toNanos()))
                    .thenRunAsync(() -> world.allReduce(sum, ReduceOp.SUM));
            world.send(number(1), world.rank());
            received.await();
            world.close();
            assertThat(last).isCompleted();
            assertThat(sum.getLong(0)).isEqualTo(2);
        });
    }

    @Test
    void aRequestWhoseFutureOutlastsTheTimeoutIsReported() {
        Transport.LOCAL.run(1, options -> options.timeout(Duration.ofMillis(200)), world -> {
            Warnings warnings = Warnings.fromNow();
            Request never = world.irecv(slot(), 0, 4714);
            CompletableFuture<Void> all = CompletableFuture.allOf(never.toFuture());
            Poll.until(
                    "the report",
                    () -> !warnings.containing("tag=4714) has a future").isEmpty());
            assertThat(all).isNotDone();
            never.cancel();
        });
    }
}
