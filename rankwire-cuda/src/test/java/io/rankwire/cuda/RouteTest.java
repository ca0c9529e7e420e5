package io.rankwire.cuda;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.memory.Context;
import io.rankwire.testing.Noise;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Tuning;
import java.lang.foreign.Arena;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Which way the bytes really take, by the doubles' counters. */
class RouteTest {
    private static final int LARGE = Tensors.LARGE;

    @BeforeAll
    static void needDoubles() {
        Doubles.require();
    }

    @Test
    void stagingCopiesEachByteOnceThroughPinnedMemory() {
        Route.STAGED.run(2, (world, gpu) -> {
            Tensor tensor = Tensors.blank(gpu, LARGE);
            assertThat(Knob.PINNED_BYTES.during(() -> Tensors.pass(world, tensor)))
                    .isEqualTo(LARGE);
            assertThat(Knob.PAGEABLE_BYTES.get()).isZero();
        });
    }

    @Test
    void ipcCopiesOnceAndKeepsTheMappingOnlyWhileItIsUsed() {
        Route.IPC.run(2, (world, gpu) -> {
            Tensor tensor = Tensors.blank(gpu, LARGE);
            long pinned = Knob.PINNED_BYTES.get();
            long opens = Knob.IPC_OPENS.get();
            long copied = Knob.DEVICE_TO_DEVICE_BYTES.during(
                    () -> IntStream.range(0, 20).forEach(_ -> Tensors.pass(world, tensor)));
            assertThat(copied).isEqualTo(20L * LARGE * world.rank());
            assertThat(Knob.PINNED_BYTES.get()).isEqualTo(pinned);
            assertThat(Knob.IPC_OPENS.get() - opens).isLessThan(10);
            Poll.until("the mapping to be closed", () -> Knob.IPC_MAPPINGS.get() == 0);
            world.barrier();
        });
    }

    @Test
    void wrappedMemoryIsNotMappedAgainForEachMessage() {
        Route.IPC.run(2, (world, gpu) -> {
            Context context = Native.context(gpu);
            long pinned = Knob.PINNED_BYTES.get();
            long opens = Knob.IPC_OPENS.during(() -> IntStream.range(0, 20).forEach(_ -> {
                long pointer = context.get(Driver.ALLOCATE, (long) Tensors.MIB);
                Tensors.pass(world, Tensor.wrap(gpu, pointer, DType.INT8, Tensors.MIB));
                context.call(Driver.FREE, pointer);
            }));
            assertThat(opens).isLessThan(5);
            assertThat(Knob.PINNED_BYTES.get()).isEqualTo(pinned);
        });
    }

    @Test
    void memoryThatAPeerHasMappedIsFreedOnlyOnceItIsUnmapped() {
        Route.IPC.run(2, (world, gpu) -> {
            Context context = Native.context(gpu);
            long before = Knob.IPC_OPENS.get();
            try (Tensor tensor = Tensors.noise(gpu, 16 * Tensors.MIB, 1)) {
                Tensors.pass(world, tensor);
            }
            assertThat(Knob.IPC_OPENS.get() - before).isEqualTo(world.rank());
            if (world.rank() == 0) {
                // It fits the double's GPU only once the sent tensor has been freed.
                long free = context.get(Driver.MEMORY_INFO, Arena.ofAuto().allocate(JAVA_LONG));
                long ballast = context.get(Driver.ALLOCATE, free);
                Tensors.blank(gpu, 15 * Tensors.MIB).close();
                context.call(Driver.FREE, ballast);
            }
            world.barrier();
        });
    }

    @Test
    void ncclMovesWhatIsOnTheGpusAndNothingElse() {
        Route.NCCL.run(2, (world, gpu) -> {
            Tensor there = Tensors.blank(gpu, LARGE);
            Tensor here = Noise.blank(LARGE);
            Tensors.pass(world, there);
            long pinned = Knob.PINNED_BYTES.get();
            assertThat(Knob.NCCL_BYTES.during(() -> Tensors.pass(world, there))).isEqualTo(LARGE);
            assertThat(Knob.NCCL_COLLECTIVES.during(() -> world.allReduce(there.slice(0, 1), ReduceOp.MAX)))
                    .isOne();
            assertThat(Knob.PINNED_BYTES.get()).isEqualTo(pinned);
            assertThat(Knob.NCCL_BYTES.during(() -> Tensors.pass(world, here))).isZero();
            assertThat(Knob.NCCL_COLLECTIVES.during(() -> {
                        world.allReduce(here, ReduceOp.MAX);
                        world.allReduce(there, ReduceOp.BOR);
                    }))
                    .isZero();
            assertThat(Knob.NCCL_COMMUNICATORS.get()).isOne();
            world.barrier();
            world.close();
            assertThat(Knob.NCCL_COMMUNICATORS.get()).isZero();
            assertThat(Thread.getAllStackTraces().keySet())
                    .noneMatch(thread -> thread.getName().startsWith("rankwire-nccl"));
        });
    }

    @Test
    void aLargeMessageWaitsATenthOfASecondForItsReceiveBeforeItIsStaged() {
        Route.NCCL.run(2, (world, gpu) -> {
            Tensor tensor = Tensors.blank(gpu, Tensors.MIB);
            long startNanos = System.nanoTime();
            if (world.rank() == 0) {
                assertThat(Knob.PINNED_BYTES.during(() -> world.send(tensor, 1)))
                        .isEqualTo(Tensors.MIB);
                assertThat(System.nanoTime() - startNanos).isGreaterThan(100_000_000);
            }
            world.barrier();
            if (world.rank() == 1) {
                world.recv(tensor, 0);
            }
        });
    }

    @Test
    void ranksThatBothSendFirstAreHelpedOut() {
        Route.NCCL.run(2, (world, gpu) -> {
            int other = 1 - world.rank();
            Tensor received = Tensors.blank(gpu, Tensors.MIB);
            world.send(Tensors.noise(gpu, Tensors.MIB, world.rank()), other);
            world.recv(received, other);
            Tensors.check(received, other);
        });
    }

    @Test
    void anExchangeOverNcclMovesBothWaysAtOnce() {
        Route.NCCL.run(2, Tuning.NO_BUDGET, (world, gpu) -> {
            Tensor out = Tensors.blank(gpu, 100);
            Tensor in = Tensors.blank(gpu, 100);
            int other = 1 - world.rank();
            assertThat(Knob.NCCL_EXCHANGES.during(
                            () -> IntStream.range(0, 50).forEach(_ -> world.sendRecv(out, other, in, other))))
                    .isPositive();
        });
    }

    @Test
    void aRepairedWorldUsesNcclToo() {
        Route.NCCL.run(2, (world, gpu) -> {
            Tensor tensor = Tensors.blank(gpu, LARGE);
            Tensors.pass(world, tensor);
            ProcessGroup repaired = world.repair();
            Tensors.pass(repaired, tensor);
            assertThat(Knob.NCCL_BYTES.during(() -> Tensors.pass(repaired, tensor)))
                    .isEqualTo(LARGE);
        });
    }
}
