package io.rankwire.contract;

import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ProcessGroup.ANY_TAG;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.Message;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Clause 8: many threads, sleeping waits and futures. */
class ThreadingTest {
    @OnEveryTransport
    void manyPlatformThreadsShareAGroup(Transport transport) {
        transport.run(2, world -> Threads.runAll(Thread.ofPlatform(), 12, tag -> converse(world, tag, 100)));
    }

    @OnEveryTransport
    void moreVirtualThreadsThanCarriersShareAGroup(Transport transport) {
        transport.run(2, world -> Threads.runAll(Thread.ofVirtual(), 1_000, tag -> converse(world, tag, 4)));
    }

    private static void converse(ProcessGroup world, int tag, int rounds) {
        SplittableRandom random = new SplittableRandom(tag);
        for (int round = 0; round < rounds; round++) {
            int seed = 1000 * tag + round;
            try (Tensor tensor = Noise.blank(1L << random.nextInt(18))) {
                if (world.rank() == round % 2) {
                    world.send(Noise.fill(tensor, seed), next(world), tag);
                } else {
                    world.recv(tensor, next(world), tag);
                    Noise.check(tensor, seed);
                }
            }
        }
    }

    @OnEveryTransport
    void competingReceiversGetEachMessageExactlyOnce(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() != 0) {
                Threads.runAll(Thread.ofPlatform(), 4, thread -> {
                    for (int i = 0; i < 500; i++) {
                        world.send(number(2000L * (world.rank() - 1) + 500L * thread + i), 0, thread);
                    }
                });
                return;
            }
            Set<Long> seen = ConcurrentHashMap.newKeySet();
            Threads.runAll(Thread.ofPlatform(), 8, thread -> {
                for (int i = 0; i < 500; i++) {
                    assertThat(seen.add(recvNumber(world, ANY_SOURCE, ANY_TAG))).isTrue();
                }
            });
            assertThat(seen).hasSize(4000).allMatch(value -> value >= 0 && value < 4000);
        });
    }

    @OnEveryTransport
    void aLongWaitSleeps(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                return;
            }
            Request never = world.irecv(slot(), 1);
            assertThat(never.await(Duration.ofMillis(10))).isFalse();
            long before = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            assertThat(never.await(Duration.ofMillis(500))).isFalse();
            long used = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - before;
            assertThat(Duration.ofNanos(used)).isLessThan(Duration.ofMillis(125));
            never.cancel();
            nudge(world, 0);
        });
    }

    @OnEveryTransport
    void aCallbackRunsOnAVirtualThreadAndMayBlockAndUseItsTensor(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(Noise.of(LARGE, 1), 1);
                Noise.check(world.recvNew(1).tensor(), 1);
                world.send(Noise.of(LARGE, 2), 1);
                return;
            }
            Tensor tensor = Noise.blank(LARGE);
            CompletableFuture<Boolean> wasVirtual = world.irecv(tensor, 0)
                    .toFuture()
                    .thenApply(status -> {
                        world.isend(tensor, status.source()).await();
                        world.recv(tensor, status.source());
                        return Thread.currentThread().isVirtual();
                    });
            nudge(world, 0);
            // A thread that joins a future may run its callbacks itself.
            Poll.until("the callback", wasVirtual::isDone);
            assertThat(wasVirtual.join()).isTrue();
            Noise.check(tensor, 2);
        });
    }

    @OnEveryTransport
    void aBlockedCallbackHoldsUpNoOther(Transport transport) {
        Cue firstRuns = new Cue();
        Cue secondRan = new Cue();
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(number(1), 1, 1);
                firstRuns.await();
                world.send(number(2), 1, 2);
                return;
            }
            CompletableFuture<Void> first = world.irecv(slot(), 0, 1).toFuture().thenRun(() -> {
                firstRuns.give();
                secondRan.await();
            });
            CompletableFuture<Void> second =
                    world.irecv(slot(), 0, 2).toFuture().thenRun(secondRan::give);
            nudge(world, 0);
            assertThat(CompletableFuture.allOf(first, second)).succeedsWithin(Transport.DEADLINE);
        });
    }

    @OnEveryTransport
    void aFutureCarriesTheMessageOrTheFailure(Transport transport) {
        transport.run(2, world -> {
            Request send = world.isend(number(7), next(world), 1);
            world.send(Noise.blank(3), next(world), 2);
            send.await();
            assertThat(send.toFuture().join().source()).isEqualTo(world.rank());
            Message message =
                    (Message) world.irecvNew(next(world), 1).toFuture().join();
            assertThat(message.tensor().getLong(0)).isEqualTo(7);
            assertThatThrownBy(world.irecv(slot(), next(world), 2).toFuture()::join)
                    .hasCauseInstanceOf(MismatchException.class);
        });
    }

    @OnEveryTransport
    void cancellingAFutureLeavesTheRequestAlone(Transport transport) {
        transport.run(2, world -> {
            Tensor slot = slot();
            Request request = world.irecv(slot, next(world), 4);
            assertThat(request.toFuture().cancel(true)).isTrue();
            world.barrier();
            world.send(number(7), next(world), 4);
            assertThat(request.toFuture().join().tag()).isEqualTo(4);
            assertThat(slot.getLong(0)).isEqualTo(7);
        });
    }

    @OnEveryTransport
    void collectivesFromTwoThreadsAtOnceFailOnEveryRank(Transport transport) {
        for (int count : new int[] {4, 100_000}) {
            transport.run(2, world -> {
                Tensor loss = Tensor.full(DType.FLOAT32, 1, count);
                Tensor gradients = Tensor.full(DType.FLOAT32, 100, count);
                if (world.rank() == 0) {
                    Helper first = Threads.start(
                            Thread.ofPlatform().name("metrics"), () -> assertClash(() -> world.allReduce(loss, SUM)));
                    Poll.until("the first call", () -> loss.toString().contains("pending"));
                    Threads.start(
                                    Thread.ofVirtual().name("trainer"),
                                    () -> assertClash(() -> world.allReduceAsync(gradients, SUM)))
                            .join();
                    first.join();
                    nudge(world, 1);
                } else {
                    awaitNudge(world, 0);
                    assertClash(() -> world.allReduce(gradients, SUM));
                    assertClash(() -> world.allReduce(loss, SUM));
                }
                assertThat(world.shrink().allGatherStrings("mended")).hasSize(2);
            });
        }
    }

    @OnEveryTransport
    void soDoThreadsThatTakeTurnsInOppositeOrders(Transport transport) {
        transport.run(2, world -> {
            List<String> names = world.rank() == 0 ? List.of("metrics-1", "trainer") : List.of("trainer", "metrics-2");
            for (String name : List.of("trainer", "metrics-0")) {
                Threads.start(Thread.ofPlatform().name(name), world::barrier).join();
            }
            for (String name : names) {
                Tensor value = number(1);
                Threads.start(
                                Thread.ofPlatform().name(name),
                                () -> assertThatThrownBy(() -> world.allReduce(value, SUM))
                                        .isInstanceOf(MismatchException.class)
                                        .hasMessageContainingAll("\"metrics-\"", "\"trainer\"", "a group of its own"))
                        .join();
                assertThat(value.getLong(0)).isEqualTo(1);
            }
        });
    }

    @OnEveryTransport
    void ranksMayUseDifferentThreadsAndChanceMayPickThoseOfAPool(Transport transport) {
        transport.run(2, world -> {
            try (ExecutorService pool = Executors.newSingleThreadExecutor(
                    Thread.ofPlatform().name("loader").factory())) {
                for (int step = 0; step < 4; step++) {
                    if (step % 2 == world.rank()) {
                        pool.submit(world::barrier).get();
                    } else {
                        world.barrier();
                    }
                }
            }
            for (int root = 0; root < 4; root++) {
                if (root % 2 == world.rank()) {
                    Threads.start(Thread.ofPlatform().name("reader"), world::barrier)
                            .join();
                } else {
                    world.barrier();
                }
            }
            Threads.start(Thread.ofPlatform().name(world.rank() == 0 ? "coordinator" : "worker"), world::barrier)
                    .join();
        });
    }

    private static void assertClash(ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOf(RankwireException.class)
                .hasMessageContainingAll("\"metrics\" and \"trainer\" of rank 0", "a group of its own");
    }

    @OnEveryTransport
    void aGroupMayPassFromThreadToThreadAndEachThreadMayHaveItsOwn(Transport transport) {
        transport.run(2, world -> {
            Tensor first = number(1);
            Request pending = world.allReduceAsync(first, SUM);
            for (int turn = 0; turn < 20; turn++) {
                Threads.start(() -> assertThat(world.allGatherStrings("x")).hasSize(2))
                        .join();
            }
            pending.await();
            assertThat(first.getLong(0)).isEqualTo(2);

            List<ProcessGroup> groups = List.of(
                    world.newGroup(0, 1).orElseThrow(), world.newGroup(0, 1).orElseThrow());
            Threads.runAll(Thread.ofPlatform(), 2, thread -> {
                for (int step = 0; step < 200; step++) {
                    Tensor value = number(thread + 1);
                    groups.get(thread).allReduce(value, SUM);
                    assertThat(value.getLong(0)).isEqualTo(2L * (thread + 1));
                }
            });
        });
    }
}
