package io.rankwire.contract;

import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.INT32;
import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ProcessGroup.ANY_TAG;
import static io.rankwire.ReduceOp.MAX;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static io.rankwire.contract.Steps.recvNumber;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.rankwire.DeadlockException;
import io.rankwire.MismatchException;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Clause 17: how collectives match, overlap and fail. */
class CollectiveTest {
    @OnEveryTransport
    void aBarrierWaitsForWhicheverRankIsLast(Transport transport) {
        transport.run(5, world -> {
            for (int last = 0; last < world.size(); last++) {
                if (world.rank() == last) {
                    for (int i = 1; i < world.size(); i++) {
                        awaitNudge(world, (last + i) % world.size());
                    }
                    world.barrier();
                } else {
                    Request barrier = world.barrierAsync();
                    assertThat(barrier.await(Duration.ofMillis(30))).isFalse();
                    nudge(world, last);
                    assertThat(barrier.await().source()).isEqualTo(world.rank());
                }
            }
        });
    }

    @OnEveryTransport
    void overlappingCollectivesMatchByCallOrder(Transport transport) {
        transport.run(3, Tuning.NO_BUDGET, world -> {
            List<Tensor> tensors = new ArrayList<>();
            List<Request> requests = new ArrayList<>();
            for (int i = 0; i < 40; i++) {
                tensors.add(Tensor.full(INT32, i + world.rank(), i % 4 == 0 ? 200_000 : 3));
                requests.add(world.allReduceAsync(tensors.getLast(), SUM));
                requests.add(world.barrierAsync());
            }
            (world.rank() == 1 ? requests.reversed() : requests).forEach(Request::await);
            for (int i = 0; i < 40; i++) {
                assertThat(Arrays.stream(tensors.get(i).toIntArray()).distinct())
                        .containsExactly(3 * i + 3);
            }
        });
    }

    @OnEveryTransport
    void eachGroupHasItsOwnOrder(Transport transport) {
        transport.run(3, world -> {
            ProcessGroup twin = world.newGroup(0, 1, 2).orElseThrow();
            Tensor inWorld = number(1);
            Tensor inTwin = number(10);
            if (world.rank() == 0) {
                world.allReduceAsync(inWorld, SUM);
                twin.allReduceAsync(inTwin, SUM);
            } else {
                twin.allReduce(inTwin, SUM);
                world.allReduce(inWorld, SUM);
            }
            assertThat(inWorld.getLong(0)).isEqualTo(3);
            assertThat(inTwin.getLong(0)).isEqualTo(30);
        });
    }

    @OnEveryTransport
    void collectivesNeverMeetMessages(Transport transport) {
        transport.run(3, world -> {
            Request anything = world.irecvNew(ANY_SOURCE, ANY_TAG);
            Tensor sum = number(1);
            world.allReduce(sum, SUM);
            world.barrier();
            assertThat(anything.cancel()).isTrue();
            assertThat(world.tryProbe(ANY_SOURCE, ANY_TAG)).isEmpty();
            world.barrier();

            world.send(number(100), next(world));
            world.allReduce(sum, SUM);
            assertThat(sum.getLong(0)).isEqualTo(9);
            assertThat(recvNumber(world, previous(world), 0)).isEqualTo(100);
        });
    }

    @OnEveryTransport
    void aCollectiveAdvancesWhileARankIsAway(Transport transport) {
        Cue finished = new Cue(2);
        transport.run(3, world -> {
            Tensor tensor = Tensor.full(INT32, 1, 500_000);
            if (world.rank() == 0) {
                world.allReduceAsync(tensor, SUM);
                finished.await();
            } else {
                world.allReduce(tensor, SUM);
                finished.give();
            }
            assertThat(tensor.getLong(499_999)).isEqualTo(3);
        });
    }

    @OnEveryTransport
    void anyDisagreementFailsEveryRankAndTheGroupWorksOn(Transport transport) {
        transport.run(5, world -> {
            for (int odd : List.of(0, 3, 4)) {
                for (long count : new long[] {4, 300_000}) {
                    Tensor usual = Tensor.full(FLOAT32, 1, count);
                    disagree(world, odd, usual, "MAX", () -> world.allReduce(usual, MAX));
                    disagree(world, odd, usual, "int32", () -> world.allReduce(Tensor.zeros(INT32, count), SUM));
                    disagree(world, odd, usual, "777", () -> world.allReduce(Tensor.zeros(FLOAT32, 777), SUM));
                    disagree(world, odd, usual, "float32", () -> world.allReduce(Tensor.zeros(FLOAT32, 0), SUM));
                    disagree(world, odd, usual, "barrier", world::barrier);
                    world.allReduce(usual, SUM);
                    assertThat(usual.getDouble(count - 1)).isEqualTo(5);
                }
            }
        });
    }

    private static void disagree(ProcessGroup world, int odd, Tensor usual, String difference, ThrowingCallable call) {
        assertThatThrownBy(world.rank() == odd ? call : () -> world.allReduce(usual, SUM))
                .isInstanceOf(MismatchException.class)
                .hasMessageContainingAll("rank " + odd, difference);
    }

    @OnEveryTransport
    void anInterruptFailsTheCollectiveEverywhereAndTheGroupsLaterOnes(Transport transport) {
        Cue interrupted = new Cue();
        transport.run(3, world -> {
            ProcessGroup group = world.newGroup(0, 1, 2).orElseThrow();
            if (world.rank() == 0) {
                Thread.currentThread().interrupt();
                assertThatThrownBy(() -> group.allReduce(number(1), SUM)).isInstanceOf(WaitInterruptedException.class);
                assertThat(Thread.interrupted()).isTrue();
                interrupted.give();
            } else {
                if (world.rank() == 2) {
                    interrupted.await();
                    awaitNudge(world, 1);
                }
                assertFails(() -> group.allReduce(number(1), SUM));
                if (world.rank() == 1) {
                    nudge(world, 2);
                }
            }
            assertFails(group::barrier);
            group.send(number(1), next(group));
            assertThat(recvNumber(group, previous(group), 0)).isEqualTo(1);
            world.barrier();
        });
    }

    @OnEveryTransport
    void soDoesAnInterruptOrATimeoutWhileItWaitsForItsTensor(Transport transport) {
        transport.run(2, world -> {
            List<BiConsumer<ProcessGroup, Tensor>> calls =
                    List.of((group, t) -> group.allReduce(t, SUM), (group, t) -> group.scan(t, SUM));
            for (int round = 0; round < 4; round++) {
                var call = calls.get(round % 2);
                ProcessGroup group = world.duplicate("round");
                Tensor busy = number(1);
                if (world.rank() == 0) {
                    Request receive = world.irecv(busy, 1, 9);
                    if (round < 2) {
                        Thread.currentThread().interrupt();
                        assertThatThrownBy(() -> call.accept(group, busy)).isInstanceOf(WaitInterruptedException.class);
                        assertThat(Thread.interrupted()).isTrue();
                    } else {
                        assertThatThrownBy(() -> call.accept(group.withTimeout(Duration.ofMillis(100)), busy))
                                .isInstanceOf(WaitTimeoutException.class)
                                .hasMessageContaining("timed out after 0.1 s");
                    }
                    assertThat(receive.cancel()).isTrue();
                    nudge(world, 1);
                } else {
                    awaitNudge(world, 0);
                }
                assertFails(() -> call.accept(group, number(2)));
            }
            world.barrier();
        });
    }

    private static void assertFails(ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOf(RankwireException.class)
                .isNotInstanceOfAny(DeadlockException.class, WaitTimeoutException.class, MismatchException.class);
    }

    @OnEveryTransport
    void anExpiredAwaitLeavesACollectiveAlone(Transport transport) {
        transport.run(2, world -> {
            Tensor sum = number(1);
            if (world.rank() == 0) {
                assertThat(world.allReduceAsync(sum, SUM).await(Duration.ofMillis(10)))
                        .isFalse();
                nudge(world, 1);
            } else {
                awaitNudge(world, 0);
                world.allReduce(sum, SUM);
            }
            assertThat(sum.getLong(0)).isEqualTo(2);
        });
    }

    @OnEveryTransport
    void aLostRankFailsTheCollectiveEverywhereAndTheGroupsLaterOnes(Transport transport) {
        Cue posted = new Cue(4);
        Cue failed = new Cue(4);
        transport.run(5, world -> {
            if (world.rank() == 3) {
                posted.await();
                world.abort(new ArithmeticException());
                return;
            }
            Request request = world.allReduceAsync(Noise.blank(LARGE), SUM);
            posted.give();
            assertThat(catchThrowableOfType(PeerLostException.class, request::await)
                            .rank())
                    .isEqualTo(3);
            assertThat(catchThrowableOfType(PeerLostException.class, world::barrier)
                            .rank())
                    .isEqualTo(3);
            failed.give();
            failed.await();
        });
    }

    @OnEveryTransport
    void aRankThatLeavesRightAfterACollectiveFailsItForNobody(Transport transport) {
        for (int count : List.of(1, 1, 1, 500_000, 500_000)) {
            transport.run(5, world -> {
                Tensor tensor = Tensor.full(INT32, 1, count);
                world.allReduce(tensor, SUM);
                world.close();
                assertThat(tensor.getLong(count - 1)).isEqualTo(5);
            });
        }
    }
}
