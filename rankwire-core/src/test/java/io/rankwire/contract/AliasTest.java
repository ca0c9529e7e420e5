package io.rankwire.contract;

import static io.rankwire.DType.INT8;
import static io.rankwire.contract.Steps.A_WHILE;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.MismatchException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.TensorInUseException;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Clauses 9 and 10: tensors over the same memory guard each other, however they were made. */
class AliasTest {
    /** Two tensors over the same bytes. The first may be read-only. */
    private record Pair(Tensor first, Tensor second) {}

    private static Tensor wrap(MemorySegment memory) {
        return Tensor.wrap(memory, INT8, memory.byteSize());
    }

    private static List<Pair> writablePairs(int bytes) {
        byte[] array = new byte[bytes];
        byte[] longer = new byte[bytes + 5];
        ByteBuffer direct = ByteBuffer.allocateDirect(bytes);
        MemorySegment segment = Arena.ofAuto().allocate(bytes + 5);
        Tensor allocated = Noise.blank(bytes);
        Tensor other = Noise.blank(bytes);
        return List.of(
                new Pair(Tensor.wrap(array), Tensor.wrap(array)),
                new Pair(
                        Tensor.wrap(ByteBuffer.wrap(longer, 5, bytes), INT8, bytes),
                        Tensor.wrap(longer).slice(5, bytes + 5)),
                new Pair(Tensor.wrap(direct, INT8, bytes), Tensor.wrap(direct.duplicate(), INT8, bytes)),
                new Pair(wrap(segment.asSlice(5)), wrap(segment).slice(5, bytes + 5)),
                new Pair(allocated, wrap(allocated.segment())),
                new Pair(wrap(other.segment()), other));
    }

    private static List<Pair> pairs(int bytes) {
        byte[] array = new byte[bytes];
        Pair readOnly =
                new Pair(Tensor.wrap(ByteBuffer.wrap(array).asReadOnlyBuffer(), INT8, bytes), Tensor.wrap(array));
        return Stream.concat(writablePairs(bytes).stream(), Stream.of(readOnly)).toList();
    }

    @OnEveryTransport
    void aReceiveIntoMemoryThatIsBeingSentLeavesThePeerTheOldValues(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            int peer = next(world);
            for (int bytes : SIZES) {
                for (Pair pair : pairs(bytes)) {
                    Noise.fill(pair.second, world.rank());
                    Request sent = world.isend(pair.first, peer);
                    // In turn, so that one rank's receive is over before the peer asks for its send.
                    if (world.rank() == 1) {
                        awaitNudge(world, 0);
                    }
                    world.recv(pair.second, peer);
                    if (world.rank() == 0) {
                        nudge(world, 1);
                    }
                    sent.await();
                    Noise.check(pair.first, peer);

                    world.sendRecv(pair.first, peer, pair.second, peer);
                    Noise.check(pair.first, world.rank());
                }
            }
        });
    }

    @OnEveryTransport
    void aCollectiveMayHaveItsInputAndOutputInTheSameMemory(Transport transport) {
        transport.run(2, world -> {
            int half = LARGE / 2;
            for (Pair pair : pairs(2 * half)) {
                Noise.fill(pair.second.slice(0, half), 10L * world.rank());
                Noise.fill(pair.second.slice(half, 2L * half), 10L * world.rank() + 1);
                world.allToAll(pair.second, pair.first);
                Noise.check(pair.second.slice(0, half), world.rank());
                Noise.check(pair.second.slice(half, 2L * half), 10 + world.rank());

                world.allGather(pair.second, pair.first.slice(0, half));
                Noise.check(pair.second.slice(0, half), 0);
                Noise.check(pair.second.slice(half, 2L * half), 1);
            }
        });
    }

    @Test
    void aPendingReceiveHoldsTheMemoryUntilTheProgramHasSeenItEnd() {
        Transport.LOCAL.run(1, world -> {
            for (Pair pair : pairs(64)) {
                world.irecv(pair.second.slice(0, 32), 0, 1);
                assertThatThrownBy(() -> world.isend(pair.first, 0)).isInstanceOf(TensorInUseException.class);
                assertThat(pair.first.toString()).contains("pending irecv");
                world.isend(pair.first.slice(32, 64), 0, 2);

                world.send(Noise.of(32, 7), 0, 1);
                world.recvNew(0, 2);
                world.barrier();
                assertThatThrownBy(() -> world.isend(pair.first, 0)).isInstanceOf(TensorInUseException.class);
                Noise.check(pair.first.slice(0, 32), 7);
                world.isend(pair.first, 0, 3);
                world.irecv(pair.second, 0, 3).await();
            }
        });
    }

    @Test
    void readsWaitForAReceiveAndWritesForASend() {
        Transport.LOCAL.run(1, Tuning.NO_BUDGET, world -> {
            for (Pair pair : writablePairs(64)) {
                world.irecv(pair.first, 0);
                Helper reader = Threads.start(() -> Noise.check(pair.second, 1)).awaitAsleep();
                world.send(Noise.of(64, 1), 0);
                reader.join();

                world.isend(pair.first, 0);
                Helper writer = Threads.start(() -> pair.second.fill(0)).awaitAsleep();
                Thread.sleep(A_WHILE.dividedBy(10));
                Noise.check(world.recvNew(0).tensor(), 1);
                writer.join();
            }
        });
    }

    @Test
    void aWrapThatIsMadeLateSeesWhatIsPending() {
        Transport.LOCAL.run(1, world -> {
            Tensor tensor = Noise.blank(64);
            MemorySegment segment = tensor.segment();
            Request received = world.irecv(tensor, 0);
            assertThatThrownBy(() -> world.irecv(wrap(segment), 0)).isInstanceOf(TensorInUseException.class);
            received.cancel();
        });
    }

    @Test
    void anErrorThatNobodyHasSeenIsThrownByTheOtherTensor() {
        Transport.LOCAL.run(1, world -> {
            for (Pair pair : writablePairs(64)) {
                world.irecv(pair.first, 0);
                world.send(Noise.blank(3), 0);
                assertThatThrownBy(() -> pair.second.getLong(0)).isInstanceOf(MismatchException.class);
                assertThat(pair.second.getLong(0)).isZero();
            }
        });
    }

    @Test
    void aDroppedReceiveDoesNotKeepItsArray() {
        Transport.LOCAL.run(1, world -> {
            byte[] array = new byte[LARGE];
            WeakReference<byte[]> reference = new WeakReference<>(array);
            world.irecv(Tensor.wrap(array), 0);
            world.send(Noise.blank(LARGE), 0);
            array = null;
            Poll.until("the array to be collected", () -> {
                System.gc();
                return reference.refersTo(null);
            });
        });
    }
}
