package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.CollectiveTrial;
import io.rankwire.testing.Transport;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The contract for collectives, with tensors on GPUs. */
class CollectiveTest {
    @OnEveryRoute
    void everyCollectiveEqualsThePlainReference(Route route) {
        route.run(3, (world, gpu) -> {
            CollectiveTrial.run(world, 0, 48, 20_000, tensor -> tensor.to(gpu), route == Route.NCCL);
            ProcessGroup pair =
                    world.newGroup(2, 0).orElseGet(() -> world.newGroup(1).orElseThrow());
            CollectiveTrial.run(pair, 100, 16, 400_000, tensor -> tensor.to(gpu), route == Route.NCCL);
        });
    }

    @OnEveryRoute
    void eachTensorMayBeOnTheHostOrOnTheDevice(Route route) {
        route.run(3, (world, gpu) -> {
            SplittableRandom random = new SplittableRandom(world.rank());
            CollectiveTrial.run(
                    world,
                    200,
                    40,
                    50_000,
                    tensor -> tensor.to(random.nextInt(4) == 0 ? Device.CPU : gpu),
                    route == Route.NCCL);
        });
    }

    /** On a real GPU this shows whether the double has NCCL's arithmetic. No order of the ranks changes these results. */
    @Test
    void ncclScalesAnAverageFirstAndRoundsEachStep() {
        Route.NCCL.run(3, (world, gpu) -> {
            Tensor five = Tensor.full(gpu, DType.FLOAT32, world.rank() == 0 ? 5 : 0, 1);
            world.allReduce(five, ReduceOp.AVG);
            assertThat((float) five.getDouble(0)).isEqualTo(5 * (1f / 3)).isNotEqualTo(5f / 3);
            // Some element starts with the 256, and then loses each of the ones.
            double[] values = {1, 1, 1};
            values[world.rank()] = 256;
            Tensor sums = Tensor.zeros(gpu, DType.BFLOAT16, 3).copyFrom(values);
            world.allReduce(sums, ReduceOp.SUM);
            assertThat(sums.toDoubleArray()).contains(256);
        });
    }

    /** That backend has PyTorch's arithmetic, so its reference is itself. */
    @Test
    void glooGivesTheSameBitsAsOnTheCpu() {
        Route.GLOO.run(3, (world, gpu) -> {
            for (int part : new int[] {1, 400_001}) {
                long[] counts = {part - 1, part, part + 1};
                long own = counts[world.rank()];
                List<BiConsumer<Tensor, Tensor>> calls = List.of(
                        (out, _) -> world.broadcast(out, 1),
                        (out, _) -> world.allReduce(out, ReduceOp.AVG),
                        (out, _) -> world.reduce(out, ReduceOp.SUM, 2),
                        (out, in) -> world.reduceScatter(out.slice(0, part), in, ReduceOp.AVG),
                        (out, in) -> world.allGather(out, in.slice(0, part)),
                        (out, in) -> world.allGather(out, in.slice(0, own), counts),
                        (out, in) -> world.gather(out, in.slice(0, part), 0),
                        (out, in) -> world.scatter(out.slice(0, part), in, 1),
                        world::allToAll);
                double[] values =
                        new SplittableRandom(world.rank()).doubles(3L * part).toArray();
                Tensor start = Tensor.zeros(DType.FLOAT32, values.length).copyFrom(values);
                for (BiConsumer<Tensor, Tensor> call : calls) {
                    try (Tensor here =
                                    Tensor.zeros(DType.FLOAT32, values.length).copyFrom(start);
                            Tensor there = start.to(gpu);
                            Tensor input = start.to(gpu)) {
                        call.accept(here, start);
                        call.accept(there, input);
                        assertThat(Arrays.mismatch(there.toFloatArray(), here.toFloatArray()))
                                .as("call %d", calls.indexOf(call))
                                .isEqualTo(-1);
                    }
                }
            }
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"rankwire", "nccl"})
    void aGroupTooLargeToOpenDirectly(String backend) {
        Doubles.require();
        Transport.LOCAL.run(9, options -> options.backend(backend), world -> {
            Device gpu = Device.cuda(world);
            CollectiveTrial.run(world, 300, 16, 3_000, tensor -> tensor.to(gpu), backend.equals("nccl"));
        });
    }

    @OnEveryRoute
    void aDisagreementLeavesTheTensorsAndTheGroupAsTheyWere(Route route) {
        route.run(2, (world, gpu) -> {
            Tensor tensor = Tensor.full(gpu, DType.FLOAT32, 2, 1_000_000);
            assertThatThrownBy(() -> world.allReduce(tensor.slice(0, 5 + world.rank()), ReduceOp.SUM))
                    .isInstanceOf(MismatchException.class);
            long[] counts = {2 + world.rank(), 3 - world.rank()};
            assertThatThrownBy(() -> world.allGather(tensor.slice(0, 5), tensor.slice(10, 12), counts))
                    .isInstanceOf(MismatchException.class);
            world.allReduce(tensor, ReduceOp.SUM);
            assertThat(IntStream.of(tensor.toIntArray()).distinct()).containsExactly(4);
        });
    }

    @ParameterizedTest
    @EnumSource(Route.class)
    void aCollectiveWaitsForTheProgramsStream(Route route) {
        route.run(2, (world, gpu) -> {
            Tensor ones = Tensor.full(gpu, DType.INT32, 1, 4);
            Tensor tensor = Tensor.zeros(gpu, DType.INT32, 4);
            Request reduced;
            try (var stream = new Native.HeldStream(gpu)) {
                stream.copy(ones, tensor);
                reduced = world.allReduceAsync(tensor.orderAfter(stream.handle), ReduceOp.SUM);
                assertThat(reduced.await(Tensors.A_WHILE)).isFalse();
            }
            reduced.await();
            assertThat(tensor.getLong(3)).isEqualTo(2 * ones.getLong(3));
        });
    }

    @OnEveryRoute
    void aReceiveIntoTheInputOfAPendingCollectiveLeavesItTheOldValues(Route route) {
        route.run(2, (world, gpu) -> {
            for (int round = 0; round < 6; round++) {
                Tensor tensor =
                        world.rank() == 0 ? Tensors.noise(gpu, Tensors.LARGE, 1) : Tensors.blank(gpu, Tensors.LARGE);
                Tensor other = Tensors.noise(gpu, Tensors.LARGE, 2);
                world.barrier();
                Request broadcast = world.broadcastAsync(tensor, 0);
                broadcast.await(Duration.ofNanos(200_000L * round));
                (world.rank() == 0 ? world.irecv(tensor, 1) : world.isend(other, 0)).await();
                broadcast.await();
                Tensors.check(tensor, 2 - world.rank());
            }
        });
    }
}
