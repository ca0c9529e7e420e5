package io.rankwire.contract;

import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.INT32;
import static io.rankwire.DType.INT8;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.MIB;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.TensorInUseException;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** Clause 9: reads and writes wait for the operations on their bytes. */
class GuardTest {
    private static final List<Function<Tensor, Object>> READS = List.of(
            t -> t.getDouble(1),
            t -> (double) t.getLong(1),
            t -> (double) t.toFloatArray()[1],
            t -> t.toDoubleArray()[1],
            t -> (double) t.readOnlySegment().getAtIndex(JAVA_FLOAT, 1),
            t -> (double) t.segment().getAtIndex(JAVA_FLOAT, 1),
            t -> t.contentToString().contains("4.0") ? 4.0 : 0.0,
            t -> Tensor.zeros(FLOAT32, 4).copyFrom(t).getDouble(1),
            t -> t.reshape(2, 2).slice(1, 2).getDouble(0));

    private static final List<Consumer<Tensor>> WRITES = List.of(
            t -> t.fill(9),
            t -> t.setDouble(1, 9),
            t -> t.setLong(1, 9),
            t -> t.copyFrom(new float[] {9, 9, 9, 9}),
            t -> t.copyFrom(Tensor.full(FLOAT32, 9, 4)),
            t -> t.segment().setAtIndex(JAVA_FLOAT, 1, 9),
            t -> t.slice(1, 2).fill(9));

    @OnEveryTransport
    void everyReadWaitsForAPendingReceive(Transport transport) {
        transport.run(2, world -> {
            for (Function<Tensor, Object> read : READS) {
                if (world.rank() == 0) {
                    awaitNudge(world, 1);
                    world.send(Tensor.full(FLOAT32, 4, 4), 1);
                    continue;
                }
                Tensor tensor = Tensor.zeros(FLOAT32, 4);
                world.irecv(tensor, 0);
                Helper reader =
                        Threads.start(() -> assertThat(read.apply(tensor)).isEqualTo(4.0));
                reader.awaitAsleep();
                nudge(world, 0);
                reader.join();
            }
        });
    }

    @OnEveryTransport
    void everyWriteWaitsForAPendingReceive(Transport transport) {
        transport.run(2, world -> {
            for (Consumer<Tensor> write : WRITES) {
                if (world.rank() == 0) {
                    awaitNudge(world, 1);
                    world.send(Tensor.full(FLOAT32, 4, 4), 1);
                    continue;
                }
                Tensor tensor = Tensor.zeros(FLOAT32, 4);
                world.irecv(tensor, 0);
                Helper writer = Threads.start(() -> write.accept(tensor)).awaitAsleep();
                nudge(world, 0);
                writer.join();
                assertThat(tensor.getDouble(1)).isEqualTo(9);
            }
        });
    }

    @OnEveryTransport
    void everyWriteWaitsForAPendingSendAndNoReadDoes(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            for (Consumer<Tensor> write : WRITES) {
                if (world.rank() == 1) {
                    awaitNudge(world, 0);
                    assertThat(world.recvNew(0).tensor().toFloatArray()).containsExactly(4, 4, 4, 4);
                    continue;
                }
                Tensor tensor = Tensor.full(FLOAT32, 4, 4);
                world.isend(tensor, 1);
                assertThat(tensor.toFloatArray()).containsOnly(4);
                assertThat(tensor.readOnlySegment().getAtIndex(JAVA_FLOAT, 1)).isEqualTo(4);
                Helper writer = Threads.start(() -> write.accept(tensor)).awaitAsleep();
                assertThat(writer.hasEnded()).isFalse();
                nudge(world, 1);
                writer.join();
                assertThat(tensor.getDouble(1)).isEqualTo(9);
            }
        });
    }

    @OnEveryTransport
    void disjointSlicesAreIndependent(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            Tensor whole = Tensor.wrap(new int[] {0, 1, 2, 3, 4, 5});
            world.irecv(whole.slice(2, 4), next(world), 1);
            world.isend(whole.slice(4, 5), next(world), 2);
            whole.slice(0, 2).fill(7);
            whole.setLong(5, 8);
            whole.slice(3, 3).fill(0);
            assertThat(whole.getLong(1)).isEqualTo(7);
            assertThat(whole.reshape(3, 2).slice(2, 3).toIntArray()).containsExactly(4, 8);
            world.barrier();

            world.recv(whole.slice(0, 1), next(world), 2);
            world.send(Tensor.full(INT32, 9, 2), next(world), 1);
            assertThat(whole.toIntArray()).containsExactly(4, 7, 9, 9, 4, 8);
        });
    }

    @OnEveryTransport
    void aReadWaitsForACollective(Transport transport) {
        transport.run(2, world -> {
            Tensor tensor = Tensor.full(INT32, 1 + world.rank(), 100_000);
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.allReduce(tensor, SUM);
                return;
            }
            world.allReduceAsync(tensor, SUM);
            assertThatThrownBy(() -> world.isend(tensor, 0)).isInstanceOf(TensorInUseException.class);
            Helper reader =
                    Threads.start(() -> assertThat(tensor.getLong(99_999)).isEqualTo(3));
            reader.awaitAsleep();
            nudge(world, 0);
            reader.join();
        });
    }

    @OnEveryTransport
    void toStringShowsWhatIsPendingWithoutWaiting(Transport transport) {
        transport.run(2, world -> {
            Tensor tensor = Tensor.zeros(FLOAT32, 2, 2);
            Request request = world.irecv(tensor, next(world), 71);
            assertThat(tensor.toString()).contains("float32[2,2]", "pending", "recv", "71");
            world.barrier();
            world.send(Tensor.zeros(FLOAT32, 2, 2), next(world), 71);
            request.await();
            assertThat(tensor.toString()).doesNotContain("pending");
        });
    }

    @OnEveryTransport
    void aReceiveThatWroteNothingThrowsFromOneRead(Transport transport) {
        transport.run(2, world -> {
            Tensor slot = number(7);
            world.irecv(slot, next(world));
            world.send(Noise.blank(3), next(world));
            assertThatThrownBy(() -> slot.getLong(0)).isInstanceOf(MismatchException.class);
            assertThat(slot.getLong(0)).isEqualTo(7);
        });
    }

    /** The sender closes its arena once the first byte has arrived. A transfer that outruns that is tried again. */
    @OnEveryTransport
    void aReceiveThatFailedMidwayThrowsFromReadsUntilOverwritten(Transport transport) {
        int size = 128 * MIB;
        List<Cue> attempts = Stream.generate(Cue::new).limit(20).toList();
        transport.run(2, world -> {
            for (Cue begun : attempts) {
                if (world.rank() == 0 ? sendIsCut(world, size, begun) : receiveIsCut(world, size, begun)) {
                    return;
                }
            }
            throw new AssertionError("no transfer was cut");
        });
    }

    @SuppressWarnings("MustBeClosedChecker") // Another thread closes the arena.
    private static boolean sendIsCut(ProcessGroup world, int size, Cue begun) throws InterruptedException {
        Arena arena = Arena.ofShared();
        Tensor tensor = Noise.fill(Tensor.wrap(arena.allocate(size), INT8, size), 1);
        Helper closer = Threads.start(() -> {
            begun.await();
            // An arena refuses to close during a system call on its memory.
            while (catchThrowable(arena::close) != null) {
                Thread.onSpinWait();
            }
        });
        awaitNudge(world, 1);
        Throwable failure = catchThrowable(() -> world.isend(tensor, 1).await());
        closer.join();
        boolean cut = recvNumber(world, 1, 1) == 1;
        assertThat(failure != null).isEqualTo(cut);
        return cut;
    }

    private static boolean receiveIsCut(ProcessGroup world, int size, Cue begun) throws InterruptedException {
        byte[] unguarded = new byte[size];
        Tensor tensor = Tensor.wrap(unguarded);
        Helper watcher = Threads.start(() -> {
            Poll.until("the first byte", () -> unguarded[0] != 0);
            begun.give();
        });
        Request receive = world.irecv(tensor, 0);
        nudge(world, 0);
        Throwable failure = catchThrowable(receive::await);
        watcher.join();
        world.send(number(failure == null ? 0 : 1), 0, 1);
        if (failure == null) {
            Noise.check(tensor, 1);
            return false;
        }
        assertThat(failure).isInstanceOf(RankwireException.class);
        for (int i = 0; i < 2; i++) {
            assertThatThrownBy(() -> tensor.getLong(0)).hasMessage(failure.getMessage());
        }
        assertThatThrownBy(() -> world.send(tensor, 0)).hasMessage(failure.getMessage());
        tensor.slice(0, 10).fill(3);
        assertThat(tensor.getLong(9)).isEqualTo(3);
        assertThatThrownBy(() -> tensor.getLong(10)).hasMessage(failure.getMessage());
        assertThat(tensor.fill(4).getLong(size - 1)).isEqualTo(4);
        return true;
    }
}
