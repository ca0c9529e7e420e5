package io.rankwire.contract;

import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Clause 13: life after a peer has closed or aborted. */
class PeerLossTest {
    @OnEveryTransport
    void whatAClosedPeerDeliveredCanStillBeReceivedAndAllElseFails(Transport transport) {
        Cue closed = new Cue();
        transport.run(2, world -> {
            if (world.rank() == 1) {
                SIZES.forEach(size -> world.send(Noise.of(size, size), 0, 1));
                world.close();
                closed.give();
                return;
            }
            closed.await();
            assertLost(1, "closed", () -> world.recv(slot(), 1, 2));
            assertLost(1, "closed", () -> world.probe(1, 2));
            assertLost(1, "closed", () -> world.tryProbe(1, 2));
            assertLost(1, "closed", () -> world.send(number(1), 1));
            assertLost(1, "closed", world.isend(Noise.blank(LARGE), 1)::await);
            assertLost(1, "closed", world.irecvNew(1, 2)::await);
            assertLost(1, "closed", world::barrier);
            SIZES.forEach(size -> Noise.check(world.recvNew(1, 1).tensor(), size));
            assertLost(1, "closed", () -> world.recvNew(1, 1));
        });
    }

    @OnEveryTransport
    void whatAnAbortedPeerDeliveredCanStillBeReceived(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 1) {
                SIZES.forEach(size -> world.send(Noise.of(size, size), 0, 1));
                nudge(world, 0);
                awaitNudge(world, 0);
                world.abort(new ArithmeticException());
                return;
            }
            awaitNudge(world, 1);
            nudge(world, 1);
            assertLost(1, "abort", () -> world.recv(slot(), 1, 2));
            SIZES.forEach(size -> Noise.check(world.recvNew(1, 1).tensor(), size));
        });
    }

    @OnEveryTransport
    void pendingOperationsFailWhenThePeerCloses(Transport transport) {
        Cue posted = new Cue();
        transport.run(2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 1) {
                posted.await();
                return;
            }
            Tensor sent = Noise.blank(LARGE);
            Tensor slot = number(7);
            Request send = world.isend(sent, 1);
            world.irecv(slot, 1);
            posted.give();
            assertLost(1, "closed", send::await);
            assertThat(sent.fill(1).getLong(0)).isEqualTo(1);
            assertLost(1, "closed", () -> slot.getLong(0));
            assertThat(slot.getLong(0)).isEqualTo(7);
        });
    }

    @OnEveryTransport
    void theOthersCarryOnAfterRankZeroCloses(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() != 0) {
                carryOnWithoutRankZero(world, "closed");
            }
        });
    }

    @OnEveryTransport
    void theOthersCarryOnAfterRankZeroAborts(Transport transport) {
        Cue started = new Cue(2);
        transport.run(3, world -> {
            if (world.rank() == 0) {
                started.await();
                world.abort(new ArithmeticException());
            } else {
                started.give();
                carryOnWithoutRankZero(world, "abort");
            }
        });
    }

    private static void carryOnWithoutRankZero(ProcessGroup world, String how) {
        assertLost(0, how, () -> world.recv(slot(), 0));
        int peer = 3 - world.rank();
        Tensor tensor = Noise.of(LARGE, world.rank());
        world.sendRecv(tensor, peer, tensor, peer);
        Noise.check(tensor, peer);
        Tensor sum = number(world.rank());
        world.newGroup(1, 2).orElseThrow().allReduce(sum, SUM);
        assertThat(sum.getLong(0)).isEqualTo(3);
    }

    @OnEveryTransport
    void theLostRankIsARankOfTheGroupThatWasCalled(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() == 0) {
                ProcessGroup group = world.newGroup(2, 0).orElseThrow();
                assertThat(catchThrowableOfType(PeerLostException.class, () -> group.recv(slot(), 0))
                                .rank())
                        .isZero();
            }
        });
    }

    @OnEveryTransport
    void aCleanCloseFailsAnySourceOnlyWhenNoOtherMemberRemains(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() == 2) {
                awaitNudge(world, 0);
                world.send(number(2), 0, 1);
            } else if (world.rank() == 0) {
                Request first = world.irecv(slot(), ANY_SOURCE, 1);
                Request second = world.irecv(slot(), ANY_SOURCE, 1);
                assertLost(1, "closed", () -> world.recv(slot(), 1));
                assertThat(first.isDone() || second.isDone()).isFalse();
                nudge(world, 2);
                assertThat(first.await().source()).isEqualTo(2);
                assertThatThrownBy(second::await).isInstanceOf(PeerLostException.class);
                assertThatThrownBy(() -> world.recv(slot(), ANY_SOURCE)).isInstanceOf(PeerLostException.class);
            }
        });
    }

    @OnEveryTransport
    void anAbortFailsThePendingAnySourceReceivesOnce(Transport transport) {
        transport.run(
                3,
                world -> abortOfRankOne(world, () -> {
                    List<Request> pending = List.of(world.irecv(slot(), ANY_SOURCE, 1), world.irecvNew(ANY_SOURCE, 2));
                    nudge(world, 1);
                    pending.forEach(request -> assertLost(1, "abort", request::await));
                }));
    }

    @OnEveryTransport
    void withNonePendingAnAbortFailsTheNextAnySourceReceiveOnce(Transport transport) {
        transport.run(
                3,
                world -> abortOfRankOne(world, () -> {
                    nudge(world, 1);
                    assertLost(1, "abort", () -> world.recv(slot(), 1));
                    assertLost(1, "abort", () -> world.recv(slot(), ANY_SOURCE, 1));
                }));
    }

    /** Rank 1 aborts when nudged. After rank 0 has done its part, its next receive from any source must work. */
    private static void abortOfRankOne(ProcessGroup world, Runnable rankZero) {
        world.barrier();
        if (world.rank() == 0) {
            rankZero.run();
            Request later = world.irecv(slot(), ANY_SOURCE, 1);
            nudge(world, 2);
            assertThat(later.await().source()).isEqualTo(2);
        } else if (world.rank() == 1) {
            awaitNudge(world, 2);
            awaitNudge(world, 0);
            world.abort(new ArithmeticException());
        } else {
            nudge(world, 1);
            awaitNudge(world, 0);
            world.send(number(2), 0, 1);
        }
    }

    @OnEveryTransport
    void theLossOfAnOutsiderLeavesASubgroupsAnySourceAlone(Transport transport) {
        Cue posted = new Cue(2);
        transport.run(3, world -> {
            if (world.rank() == 2) {
                posted.await();
                world.abort(new ArithmeticException());
                return;
            }
            ProcessGroup pair = world.newGroup(0, 1).orElseThrow();
            Request request = pair.irecv(slot(), ANY_SOURCE);
            posted.give();
            assertLost(2, "abort", () -> world.recv(slot(), 2));
            pair.barrier();
            pair.send(number(1), next(pair));
            assertThat(request.await().source()).isEqualTo(next(pair));
        });
    }

    private static void assertLost(int rank, String how, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        PeerLostException.class, e -> assertThat(e.rank()).isEqualTo(rank))
                .hasMessageContainingAll("rank " + rank, how);
    }
}
