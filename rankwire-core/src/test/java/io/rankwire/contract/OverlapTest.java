package io.rankwire.contract;

import static io.rankwire.DType.INT8;
import static io.rankwire.ReduceOp.BXOR;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.P2POp;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.TensorInUseException;
import io.rankwire.testing.Memory;
import io.rankwire.testing.Memory.Allocation;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.util.List;

/** Clause 10: operations on bytes that another operation is using. */
class OverlapTest {
    @OnEveryTransport
    void receivingIntoATensorThatIsBeingSentRotatesTheValues(Transport transport) {
        transport.run(3, OverlapTest::rotate);
    }

    @OnEveryTransport
    void theValuesRotateWithNoBudgetToo(Transport transport) {
        transport.run(3, Tuning.NO_BUDGET, OverlapTest::rotate);
    }

    private static void rotate(ProcessGroup world) {
        for (Memory memory : List.of(Memory.LIBRARY, Memory.HEAP, Memory.DIRECT)) {
            for (int size : SIZES) {
                try (Allocation allocation = memory.allocate(size)) {
                    Tensor tensor = Noise.fill(allocation.tensor(), world.rank());
                    world.isend(tensor, next(world));
                    world.recv(tensor, previous(world));
                    Noise.check(tensor, previous(world));

                    world.batch(List.of(P2POp.send(tensor, next(world)), P2POp.recv(tensor, previous(world))));
                    Noise.check(tensor, next(world));

                    world.sendRecv(tensor, next(world), tensor, previous(world));
                    Noise.check(tensor, world.rank());
                }
            }
        }
    }

    @OnEveryTransport
    void aPeerThatAsksLateStillGetsTheOldValues(Transport transport) {
        transport.run(3, Tuning.NO_BUDGET, world -> {
            for (int size : SIZES) {
                if (world.rank() == 0) {
                    Tensor tensor = Noise.of(size, 1);
                    world.isend(tensor, 1);
                    world.isend(tensor, 2);
                    Tensor part = tensor.slice(1, size - 1);
                    world.recv(part, 1);
                    Noise.check(part, 2);
                    world.barrier();
                    continue;
                }
                if (world.rank() == 1) {
                    world.send(Noise.of(size - 2, 2), 0);
                }
                world.barrier();
                Noise.check(world.recvNew(0).tensor(), 1);
            }
        });
    }

    @OnEveryTransport
    void aReductionIntoATensorThatIsBeingSentSparesTheMessage(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            Tensor tensor = Noise.of(LARGE, 1);
            world.isend(tensor, next(world));
            world.allReduce(tensor, BXOR);
            assertThat(tensor.getLong(LARGE - 1)).isZero();
            Noise.check(world.recvNew(next(world)).tensor(), 1);
        });
    }

    @OnEveryTransport
    void nonBlockingCallsRefuseBytesWithAPendingReceive(Transport transport) {
        transport.run(2, world -> {
            Tensor whole = Tensor.zeros(INT8, 10);
            Request pending = world.irecv(whole.slice(3, 6), next(world));
            for (Tensor overlap : List.of(whole, whole.slice(0, 4), whole.slice(5, 10), whole.slice(4, 5))) {
                assertThatThrownBy(() -> world.isend(overlap, next(world))).isInstanceOf(TensorInUseException.class);
                assertThatThrownBy(() -> world.irecv(overlap, next(world))).isInstanceOf(TensorInUseException.class);
                assertThatThrownBy(() -> world.allReduceAsync(overlap, SUM)).isInstanceOf(TensorInUseException.class);
            }
            world.barrier();
            world.isend(whole.slice(0, 3).fill(1), next(world));
            pending.await();
            assertThat(whole.toIntArray()).containsExactly(1, 1, 1, 1, 1, 1, 0, 0, 0, 0);
        });
    }

    @OnEveryTransport
    void blockingCallsWaitForAPendingReceiveInstead(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(number(1), 1);
                assertThat(recvNumber(world, 1, 0)).isEqualTo(1);
                world.send(number(3), 1, 3);
                awaitNudge(world, 1);
                world.send(number(2), 1, 2);
                return;
            }
            Tensor slot = slot();
            world.irecv(slot, 0);
            Helper sender = Threads.start(() -> world.send(slot, 0)).awaitAsleep();
            nudge(world, 0);
            sender.join();

            world.irecv(slot, 0, 2);
            world.probe(0, 3);
            Helper receiver = Threads.start(() -> world.recv(slot, 0, 3)).awaitAsleep();
            nudge(world, 0);
            receiver.join();
            assertThat(slot.getLong(0)).isEqualTo(3);
        });
    }

    @OnEveryTransport
    void aReceiveIsPendingUntilTheProgramHasSeenItEnd(Transport transport) {
        transport.run(2, world -> {
            for (int way = 0; way < 7; way++) {
                Tensor slot = slot();
                Request request = world.irecv(slot, next(world));
                world.send(number(way), next(world));
                nudge(world, next(world));
                awaitNudge(world, next(world));
                assertThat(slot.toString()).contains("pending");
                assertThatThrownBy(() -> world.isend(slot, world.rank())).isInstanceOf(TensorInUseException.class);
                switch (way) {
                    case 0 -> request.await();
                    case 1 -> request.await(Transport.DEADLINE);
                    case 2 -> Poll.until("the receive", request::isDone);
                    case 3 -> request.toFuture().join();
                    case 4 -> Request.awaitAll(request);
                    case 5 -> Request.awaitAny(request);
                    default -> slot.getLong(0);
                }
                world.isend(slot, world.rank());
                assertThat(recvNumber(world, world.rank(), 0)).isEqualTo(way);
            }
        });
    }

    @OnEveryTransport
    void aBatchThatIsRefusedStartsNothing(Transport transport) {
        transport.run(2, world -> {
            Tensor slot = slot();
            int peer = next(world);
            P2POp send = P2POp.send(number(1), peer);
            P2POp receive = P2POp.recv(slot, peer);
            assertThatThrownBy(() -> world.batch(List.of(send, receive, receive)))
                    .isInstanceOf(TensorInUseException.class);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> world.batch(List.of(send, receive, P2POp.send(number(1), 2))));
            world.send(number(2), peer);
            world.irecv(slot, peer);
            assertThat(slot.getLong(0)).isEqualTo(2);
        });
    }
}
