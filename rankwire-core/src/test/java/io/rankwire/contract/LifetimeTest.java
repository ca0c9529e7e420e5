package io.rankwire.contract;

import static io.rankwire.DType.INT8;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.P2POp;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Memory;
import io.rankwire.testing.Memory.Allocation;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.lang.foreign.Arena;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Clause 11: when a tensor's memory is freed, and memory that the library cannot rely on. */
class LifetimeTest {
    @OnEveryTransport
    void aTensorClosedWhileItIsSentStillArrives(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            for (int size : SIZES) {
                if (world.rank() == 1) {
                    world.barrier();
                    Noise.check(world.recvNew(0).tensor(), 1);
                    continue;
                }
                Tensor tensor = Noise.of(size, 1);
                Request send = world.isend(tensor, 1);
                tensor.close();
                try (Tensor successor = Noise.of(size, 2)) {
                    world.barrier();
                    send.await();
                    Noise.check(successor, 2);
                }
            }
        });
    }

    @OnEveryTransport
    void aReceiveIntoAClosedTensorLandsInNoOther(Transport transport) {
        transport.run(2, world -> {
            for (int size : SIZES) {
                if (world.rank() == 0) {
                    world.barrier();
                    world.send(Noise.of(size, 1), 1);
                    continue;
                }
                Tensor tensor = Noise.blank(size);
                Request receive = world.irecv(tensor, 0);
                tensor.close();
                try (Tensor successor = Noise.of(size, 2)) {
                    world.barrier();
                    assertThat(receive.await().shape()).containsExactly(size);
                    Noise.check(successor, 2);
                }
            }
        });
    }

    @OnEveryTransport
    void theCollectorSparesATensorThatIsBeingSent(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 1) {
                world.barrier();
                SIZES.forEach(size -> Noise.check(world.recvNew(0).tensor(), 1));
                return;
            }
            SIZES.forEach(size -> world.isend(Noise.of(size, 1), 1));
            System.gc();
            List<Tensor> successors =
                    SIZES.stream().map(size -> Noise.of(size, 2)).toList();
            world.barrier();
            successors.forEach(successor -> Noise.check(successor, 2));
        });
    }

    @OnEveryTransport
    void aFinishedOperationKeepsNoHoldOnItsTensor(Transport transport) {
        transport.run(2, world -> {
            for (int size : List.of(8, LARGE)) {
                WeakReference<byte[]> array = exchangeAnArray(world, size);
                Poll.until("the array to be collected", () -> {
                    System.gc();
                    return array.refersTo(null);
                });
            }
        });
    }

    @OnEveryTransport
    void norDoesARequestThatTheProgramKeeps(Transport transport) {
        transport.run(2, world -> {
            List<BiFunction<Tensor, Tensor, Request>> calls = List.of(
                    (_, part) -> world.rank() == 0 ? world.isend(part, 1) : world.irecv(part, 0),
                    (whole, _) -> world.allReduceAsync(whole, ReduceOp.SUM),
                    (whole, _) -> world.reduceAsync(whole, ReduceOp.SUM, 0),
                    (whole, _) -> world.broadcastAsync(whole, 0),
                    (whole, _) -> world.scanAsync(whole, ReduceOp.SUM),
                    (whole, part) -> world.allGatherAsync(whole, part),
                    (whole, part) -> world.reduceScatterAsync(part, whole, ReduceOp.SUM));
            List<Request> kept = new ArrayList<>();
            List<WeakReference<byte[]>> arrays = new ArrayList<>();
            for (int size : List.of(8, LARGE)) {
                for (var call : calls) {
                    kept.add(call.apply(wrapNewArray(2 * size, arrays), wrapNewArray(size, arrays)));
                    kept.getLast().await();
                }
            }
            Poll.until("the arrays to be collected", () -> {
                System.gc();
                return arrays.stream().allMatch(array -> array.refersTo(null));
            });
            assertThat(kept).allMatch(Request::isDone);
        });
    }

    private static Tensor wrapNewArray(int size, List<WeakReference<byte[]>> arrays) {
        byte[] array = new byte[size];
        arrays.add(new WeakReference<>(array));
        return Tensor.wrap(array);
    }

    private static WeakReference<byte[]> exchangeAnArray(ProcessGroup world, int size) {
        byte[] array = new byte[size];
        Tensor tensor = Tensor.wrap(array);
        Request.awaitAll(world.isend(tensor, next(world)), world.irecv(tensor, next(world)));
        return new WeakReference<>(array);
    }

    @OnEveryTransport
    void aReceivedTensorOutlivesItsSenderAndTheWorld(Transport transport) {
        Cue senderIsGone = new Cue();
        transport.run(2, world -> {
            if (world.rank() == 0) {
                Tensor tensor = Noise.of(LARGE, 1);
                world.send(tensor, 1);
                tensor.fill(0).close();
                world.close();
                senderIsGone.give();
                return;
            }
            Tensor received = world.recvNew(0).tensor();
            world.close();
            senderIsGone.await();
            Noise.check(received, 1);
        });
    }

    @OnEveryTransport
    void nonBlockingCallsRefuseConfinedMemory(Transport transport) {
        transport.run(2, world -> {
            try (Allocation confined = Memory.CONFINED.allocate(LARGE)) {
                Tensor tensor = confined.tensor().fill(2);
                List<ThrowingCallable> calls = List.of(
                        () -> world.isend(tensor, next(world)),
                        () -> world.irecv(tensor, next(world)),
                        () -> world.batch(List.of(P2POp.send(tensor, next(world)))),
                        () -> world.allReduceAsync(tensor, SUM));
                calls.forEach(call ->
                        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining("confined"));

                world.allReduce(tensor, SUM);
                assertThat(tensor.getLong(LARGE - 1)).isEqualTo(4);
                world.sendRecv(Noise.fill(tensor, world.rank()), next(world), tensor, next(world));
                Noise.check(tensor, next(world));
            }
        });
    }

    @OnEveryTransport
    void readOnlyMemoryCanBeSentButNotReceivedInto(Transport transport) {
        transport.run(2, world -> {
            for (int size : SIZES) {
                Tensor readOnly = Tensor.wrap(Noise.of(size, 1).readOnlySegment(), INT8, size);
                world.isend(readOnly, next(world));
                List<ThrowingCallable> calls = List.of(
                        () -> world.recv(readOnly, next(world)),
                        () -> world.irecv(readOnly, next(world)),
                        () -> world.allReduce(readOnly, SUM));
                calls.forEach(call ->
                        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining("read-only"));
                Noise.check(world.recvNew(next(world)).tensor(), 1);
            }
        });
    }

    @OnEveryTransport
    void aClosedTensorIsRefused(Transport transport) {
        transport.run(2, world -> {
            Tensor closed = Noise.blank(LARGE);
            Tensor viewOfClosed = closed.slice(0, 8);
            closed.close();
            Tensor overClosedArena;
            try (Arena arena = Arena.ofShared()) {
                overClosedArena = Tensor.wrap(arena.allocate(8), INT8, 8);
            }
            for (Tensor tensor : List.of(closed, viewOfClosed, overClosedArena)) {
                assertThatIllegalStateException().isThrownBy(() -> world.send(tensor, next(world)));
                assertThatIllegalStateException().isThrownBy(() -> world.isend(tensor, next(world)));
                assertThatIllegalStateException().isThrownBy(() -> world.recv(tensor, next(world)));
                assertThatIllegalStateException().isThrownBy(() -> world.irecv(tensor, next(world)));
                assertThatIllegalStateException().isThrownBy(() -> world.allReduce(tensor, SUM));
            }
            world.barrier();
            world.send(number(1), next(world));
            assertThat(recvNumber(world, next(world), 0)).isEqualTo(1);
        });
    }

    @OnEveryTransport
    void closingTheArenaOfAPendingSendFailsBothEndsAndNothingElse(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            for (int size : SIZES) {
                if (world.rank() == 0) {
                    Request send;
                    try (Arena arena = Arena.ofShared()) {
                        send = world.isend(Tensor.wrap(arena.allocate(size), INT8, size), 1);
                    }
                    world.barrier();
                    assertThatThrownBy(send::await).hasMessageContaining("closed");
                    world.send(number(size), 1);
                } else {
                    world.barrier();
                    assertThatThrownBy(() -> world.recv(Noise.blank(size), 0)).isInstanceOf(RankwireException.class);
                    assertThat(recvNumber(world, 0, 0)).isEqualTo(size);
                }
            }
        });
    }

    @OnEveryTransport
    void closingTheArenaOfAPendingReceiveFailsItAndNothingElse(Transport transport) {
        transport.run(2, world -> {
            for (int size : SIZES) {
                if (world.rank() == 0) {
                    world.barrier();
                    world.send(Noise.of(size, 1), 1);
                    world.send(number(size), 1);
                } else {
                    Request receive;
                    try (Arena arena = Arena.ofShared()) {
                        receive = world.irecv(Tensor.wrap(arena.allocate(size), INT8, size), 0);
                    }
                    world.barrier();
                    assertThatThrownBy(receive::await).hasMessageContaining("closed");
                    assertThat(recvNumber(world, 0, 0)).isEqualTo(size);
                }
            }
        });
    }

    /** The JVM interrupts a thread that is copying from an arena as it closes, which here is whoever drives the engine. */
    @Test
    @SuppressWarnings("MustBeClosedChecker") // Another thread closes the arena.
    void closingAnArenaMidTransferInterruptsNobody() {
        for (int round = 0; round < 40; round++) {
            Transport.LOCAL.run(1, world -> {
                Arena arena = Arena.ofShared();
                Tensor out = Tensor.wrap(arena.allocate(LARGE), INT8, LARGE);
                Tensor in = Tensor.wrap(new byte[LARGE]);
                Cue moving = new Cue();
                Helper closer = Threads.start(() -> {
                    moving.await();
                    arena.close();
                });
                assertThatThrownBy(() -> {
                            while (true) {
                                world.sendRecv(out, 0, in, 0);
                                moving.give();
                            }
                        })
                        .isInstanceOfAny(IllegalStateException.class, RankwireException.class);
                assertThat(Thread.interrupted()).isFalse();
                closer.join();
            });
        }
    }
}
