package io.rankwire.contract;

import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.BetweenProcesses;
import io.rankwire.testing.Cue;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.parallel.Execution;

/** Clause 14: programs that only look stuck. Sleeping is the point here: each outlasts the time to find a deadlock. */
class PatienceTest {
    private static final Duration PAST_DETECTION = Duration.ofMillis(3_500);

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aSlowRankIsNoDeadlockForThoseWithItAmongTheirAlternatives(Transport transport) {
        transport.run(4, world -> {
            switch (world.rank()) {
                case 0 -> {
                    Thread.sleep(PAST_DETECTION);
                    world.send(number(0), 1);
                    world.send(number(0), 2);
                }
                case 1 -> {
                    assertThat(world.recv(slot(), ANY_SOURCE).source()).isZero();
                    world.send(number(1), 3);
                }
                case 2 -> {
                    Request never = world.irecv(slot(), 3);
                    assertThat(Request.awaitAny(never, world.irecv(slot(), 0))).isEqualTo(1);
                    never.cancel();
                    world.send(number(2), 3);
                }
                default -> Request.awaitAll(world.irecv(slot(), 1), world.irecv(slot(), 2));
            }
            world.barrier();
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aTimedAwaitCountsAsRunning(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                echo(world);
                return;
            }
            Tensor slot = slot();
            assertThat(world.irecv(slot, 0).await(PAST_DETECTION)).isFalse();
            world.send(number(7), 0);
            assertThat(slot.getLong(0)).isEqualTo(7);
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aCallbackThatIsSlowToSendCountsAsRunning(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(number(1), 1, 1);
                echo(world);
                return;
            }
            CompletableFuture<Void> callback =
                    world.irecv(slot(), 0, 1).toFuture().thenRun(() -> sendLate(world));
            nudge(world, 0);
            assertThat(recvNumber(world, 0, 0)).isEqualTo(7);
            callback.join();
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aCallbackThatWaitsForASlowRankCountsAsRunning(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() == 0) {
                echo(world);
            } else if (world.rank() == 1) {
                CompletableFuture<Void> callback =
                        world.irecv(slot(), 2).toFuture().thenRun(() -> world.send(number(7), 0));
                assertThat(recvNumber(world, 0, 0)).isEqualTo(7);
                callback.join();
            } else {
                Thread.sleep(PAST_DETECTION);
                world.send(number(1), 1);
            }
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aVirtualThreadThatHasUsedTheWorldMaySendLate(Transport transport) {
        Cue used = new Cue();
        transport.run(2, world -> {
            if (world.rank() == 0) {
                echo(world);
                return;
            }
            Helper helper = Threads.start(Thread.ofVirtual(), () -> {
                world.sendRecv(slot(), 1, slot(), 1);
                used.give();
                sendLate(world);
            });
            used.await();
            assertThat(recvNumber(world, 0, 0)).isEqualTo(7);
            helper.join();
        });
    }

    @BetweenProcesses
    @Execution(CONCURRENT)
    void aNonDaemonThreadMaySendLateWithoutHavingUsedTheWorld(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                echo(world);
                return;
            }
            Helper helper = Threads.start(() -> sendLate(world));
            assertThat(recvNumber(world, 0, 0)).isEqualTo(7);
            helper.join();
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aRankThatComputesPastTheHeartbeatTimeoutIsNotLost(Transport transport) {
        transport.run(2, options -> options.heartbeatTimeout(Duration.ofSeconds(3)), world -> {
            if (world.rank() == 0) {
                echo(world);
                return;
            }
            Thread.sleep(Duration.ofSeconds(1));
            sendLate(world);
            assertThat(recvNumber(world, 0, 0)).isEqualTo(7);
        });
    }

    /** At almost any instant both ranks wait on each other, but never in the same waits twice. */
    @OnEveryTransport
    @Execution(CONCURRENT)
    void aLongConversationIsNoDeadlock(Transport transport) {
        transport.run(2, world -> {
            long end = System.nanoTime() + PAST_DETECTION.toNanos();
            for (long more = 1; more == 1; ) {
                if (world.rank() == 0) {
                    more = echo(world);
                } else {
                    more = System.nanoTime() - end < 0 ? 1 : 0;
                    world.send(number(more), 0);
                    assertThat(recvNumber(world, 0, 0)).isEqualTo(more);
                    Thread.sleep(1);
                }
            }
        });
    }

    private static long echo(ProcessGroup world) {
        long value = recvNumber(world, 1, 0);
        world.send(number(value), 1);
        return value;
    }

    private static void sendLate(ProcessGroup world) {
        try {
            Thread.sleep(PAST_DETECTION);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
        world.send(number(7), 0);
    }
}
