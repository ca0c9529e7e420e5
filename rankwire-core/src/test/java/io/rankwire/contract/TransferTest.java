package io.rankwire.contract;

import static io.rankwire.DType.INT8;
import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.contract.Steps.MIB;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Memory;
import io.rankwire.testing.Memory.Allocation;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Clause 4: every size arrives intact, from and into every kind of memory. */
class TransferTest {
    /** Zero, and each power of two up to 8 MiB with its neighbours, so both sides of any threshold occur. */
    private static final int[] SWEEP = IntStream.rangeClosed(0, 23)
            .flatMap(k -> IntStream.of((1 << k) - 1, 1 << k, (1 << k) + 1))
            .distinct()
            .toArray();

    @OnEveryTransport
    void everySizeBetweenEveryTwoKindsOfMemory(Transport transport) {
        transport.run(2, world -> {
            int seed = 0;
            for (int size : SWEEP) {
                List<Allocation> kinds = Stream.of(Memory.values())
                        .map(kind -> kind.allocate(size))
                        .toList();
                for (Allocation from : kinds) {
                    for (Allocation to : kinds) {
                        seed++;
                        if (world.rank() == 0) {
                            world.send(Noise.fill(from.tensor(), seed), 1);
                        } else {
                            world.recv(to.tensor(), 0);
                            Noise.check(to.tensor(), seed);
                        }
                    }
                }
                kinds.forEach(Allocation::close);
            }
        });
    }

    @OnEveryTransport
    void aMessageLongerThanTheCacheArrivesWholeBetweenOddOffsets(Transport transport) {
        transport.run(2, world -> {
            int size = 17 * MIB + 5;
            try (Tensor room = Tensor.zeros(DType.UINT8, size + 8L)) {
                Tensor part = room.slice(1L + 2L * world.rank(), 1L + 2L * world.rank() + size);
                if (world.rank() == 0) {
                    world.send(Noise.fill(part, 1), 1);
                } else {
                    world.recv(part, 0);
                    Noise.check(part, 1);
                    assertThat(room.getLong(2)).isZero();
                    assertThat(room.getLong(3L + size)).isZero();
                }
            }
        });
    }

    /** This is how memory that native code has mapped looks: no arena can close it, and yet it can go. */
    @Test
    @SuppressWarnings("restricted")
    void aLongMessageIntoAMappingWithoutPagesFailsAndTheProcessLives(@TempDir Path folder) {
        Transport.LOCAL.run(2, world -> {
            int size = 17 * MIB;
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                try (Tensor out = Tensor.zeros(DType.UINT8, size)) {
                    world.send(out, 1);
                }
                return;
            }
            try (Arena arena = Arena.ofShared();
                    FileChannel file = FileChannel.open(folder.resolve("mapped"), CREATE, READ, WRITE)) {
                long address =
                        file.map(FileChannel.MapMode.READ_WRITE, 0, size, arena).address();
                file.truncate(0);
                Request receive = world.irecv(
                        Tensor.wrap(MemorySegment.ofAddress(address).reinterpret(size), DType.UINT8, size), 0);
                nudge(world, 0);
                assertThatThrownBy(receive::await).hasMessageContaining("closed or unmapped");
            }
        });
    }

    @OnEveryTransport
    void everySizeWithAllReceivesPostedFirst(Transport transport) {
        transport.run(2, world -> {
            for (Memory memory : List.of(Memory.LIBRARY, Memory.HEAP)) {
                List<Tensor> in = tensors(memory);
                List<Request> receives =
                        in.stream().map(t -> world.irecv(t, next(world))).toList();
                world.barrier();
                Request.awaitAll(sendAll(world, memory, next(world)));
                Request.awaitAll(receives);
                in.forEach(tensor -> Noise.check(tensor, tensor.count() + next(world)));
            }
        });
    }

    @OnEveryTransport
    void everySizeWithAllSendsFinishedFirst(Transport transport) {
        transport.run(2, world -> {
            for (Memory memory : List.of(Memory.LIBRARY, Memory.HEAP)) {
                Request.awaitAll(sendAll(world, memory, next(world)));
                world.barrier();
                receiveAll(world, memory, next(world));
            }
        });
    }

    @OnEveryTransport
    void everySizeWithNoBudget(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            for (Memory memory : List.of(Memory.LIBRARY, Memory.HEAP)) {
                List<Request> sends = sendAll(world, memory, next(world));
                world.barrier();
                receiveAll(world, memory, next(world));
                Request.awaitAll(sends);
            }
        });
    }

    @OnEveryTransport
    void everySizeToOneself(Transport transport) {
        transport.run(2, world -> {
            for (int size : SWEEP) {
                Tensor in = world.rank() == 0 ? Noise.blank(size) : Tensor.wrap(new byte[size]);
                Tensor out = Noise.of(size, 1);
                world.send(out, world.rank());
                Noise.fill(out, 2);
                assertThat(world.recv(in, world.rank()).source()).isEqualTo(world.rank());
                Noise.check(in, 1);

                world.irecv(in, ANY_SOURCE);
                world.send(out, world.rank());
                Noise.check(in, 2);

                world.sendRecv(in, world.rank(), in, world.rank());
                Noise.check(in, 2);
            }
            // A receive from any source fails once no other member remains.
            world.barrier();
        });
    }

    private static List<Tensor> tensors(Memory memory) {
        return Arrays.stream(SWEEP)
                .mapToObj(size -> memory.allocate(size).tensor())
                .toList();
    }

    private static List<Request> sendAll(ProcessGroup world, Memory memory, int dst) {
        return tensors(memory).stream()
                .map(tensor -> world.isend(Noise.fill(tensor, tensor.count() + world.rank()), dst))
                .toList();
    }

    private static void receiveAll(ProcessGroup world, Memory memory, int src) {
        for (Tensor tensor : tensors(memory)) {
            world.recv(tensor, src);
            Noise.check(tensor, tensor.count() + src);
        }
    }

    /** A header shifts a threshold off its power of two, and every length moves a ring's end to a new place. */
    @OnEveryTransport
    void everySmallSize(Transport transport) {
        transport.run(2, world -> {
            for (int size = 0; size <= 4_200; size++) {
                Tensor in = Tensor.wrap(new byte[size]);
                world.sendRecv(Noise.of(size, size + world.rank()), next(world), in, next(world));
                Noise.check(in, size + next(world));
            }
        });
    }

    @OnEveryTransport
    void anUnalignedSliceTouchesNoNeighbour(Transport transport) {
        transport.run(2, world -> {
            for (Memory memory : Memory.values()) {
                for (int size : SIZES) {
                    int before = 3 + 2 * world.rank();
                    try (Allocation allocation = memory.allocate(before + size + 70)) {
                        Tensor whole = allocation.tensor().fill(world.rank());
                        Tensor middle = whole.slice(before, before + size);
                        if (world.rank() == 0) {
                            world.send(Noise.fill(middle, size), 1);
                        } else {
                            world.recv(middle, 0);
                        }
                        Noise.check(middle, size);
                        assertThat(whole.slice(0, before).toIntArray()).containsOnly(world.rank());
                        assertThat(whole.slice(before + size, whole.count()).toIntArray())
                                .containsOnly(world.rank());
                    }
                }
            }
        });
    }

    /** Unlike an array of bytes, these cannot be seen as a buffer, which is all that a socket takes. */
    @OnEveryTransport
    void arraysOfWiderElementsTravelBitForBit(Transport transport) {
        transport.run(2, world -> {
            for (int count : List.of(1, 1_001, 600_001)) {
                List<Tensor> tensors = List.of(
                        Tensor.wrap(new short[count]),
                        Tensor.wrap(new int[count]),
                        Tensor.wrap(new long[count]),
                        Tensor.wrap(new float[count]),
                        Tensor.wrap(new double[count]));
                for (Tensor tensor : tensors) {
                    Tensor bytes = Tensor.wrap(tensor.segment(), INT8, tensor.byteSize());
                    if (world.rank() == 0) {
                        Noise.fill(bytes, count);
                        world.send(tensor, 1);
                    } else {
                        world.recv(tensor, 0);
                        Noise.check(bytes, count);
                    }
                }
            }
        });
    }

    @OnEveryTransport
    @Tag("slow")
    void aTensorOverTwoGibibytes(Transport transport) {
        long size = (1L << 31) + MIB + 1;
        transport.run(2, world -> {
            try (Tensor tensor = Noise.blank(size)) {
                if (world.rank() == 0) {
                    world.send(Noise.fill(tensor, 1), 1);
                } else {
                    assertThat(world.recv(tensor, 0).shape()).containsExactly(size);
                    Noise.check(tensor, 1);
                }
            }
        });
    }
}
