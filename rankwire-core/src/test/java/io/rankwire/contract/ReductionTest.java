package io.rankwire.contract;

import static io.rankwire.DType.BFLOAT16;
import static io.rankwire.DType.FLOAT16;
import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.FLOAT64;
import static io.rankwire.DType.INT32;
import static io.rankwire.ReduceOp.AVG;
import static io.rankwire.ReduceOp.BXOR;
import static io.rankwire.ReduceOp.MAX;
import static io.rankwire.ReduceOp.MIN;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.previous;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import io.rankwire.testing.CollectiveTrial;
import io.rankwire.testing.Memory;
import io.rankwire.testing.Memory.Allocation;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Clause 18: what a reduction computes. */
class ReductionTest {
    @OnEveryTransport
    void everyOperatorOnEveryDtypeOrARefusal(Transport transport) {
        transport.run(3, world -> {
            for (DType dtype : DType.values()) {
                for (ReduceOp op : ReduceOp.values()) {
                    if (!CollectiveTrial.suits(op, dtype)) {
                        // Only one rank calls, so a refusal that counted as a collective would derail the rest.
                        if (world.rank() == 1) {
                            assertThatIllegalArgumentException()
                                    .isThrownBy(() -> world.allReduce(Tensor.zeros(dtype, 1), op))
                                    .withMessageContainingAll(op.toString(), dtype.toString());
                        }
                    } else {
                        reduceAndCompare(world, dtype, op, 131);
                    }
                }
            }
        });
    }

    @OnEveryTransport
    void everyGroupSizeWithFewerAndFarMoreElementsThanRanks(Transport transport) {
        transport.run(7, world -> {
            for (int size = 7; size > world.rank(); size--) {
                ProcessGroup group =
                        world.newGroup(IntStream.range(0, size).toArray()).orElseThrow();
                for (int count : List.of(0, 1, size - 1, size, size + 1, 1_000, 70_001)) {
                    reduceAndCompare(group, INT32, SUM, count);
                }
                reduceAndCompare(group, FLOAT64, AVG, 5);
            }
        });
    }

    private static void reduceAndCompare(ProcessGroup group, DType dtype, ReduceOp op, int count) {
        Tensor tensor = Tensor.zeros(dtype, count).copyFrom(input(dtype, group.rank(), count));
        group.allReduce(tensor, op);

        long[] expected = input(dtype, 0, count);
        for (int rank = 1; rank < group.size(); rank++) {
            long[] other = input(dtype, rank, count);
            Arrays.setAll(expected, i -> narrow(dtype, CollectiveTrial.combine(op, expected[i], other[i])));
        }
        if (CollectiveTrial.hasFractions(dtype)) {
            double divisor = op == AVG ? group.size() : 1;
            // Adding zero turns the negative zero of a product into the zero that the integers give.
            assertThat(Arrays.stream(tensor.toDoubleArray()).map(v -> v + 0.0).toArray())
                    .as("%s of %s", op, tensor)
                    .isEqualTo(Arrays.stream(expected)
                            .mapToDouble(v -> v / divisor)
                            .map(v -> dtype.byteSize() == 1
                                    ? Tensor.full(dtype, v).getDouble(0)
                                    : v)
                            .toArray());
        } else {
            assertThat(tensor.toLongArray()).as("%s of %s", op, tensor).isEqualTo(expected);
        }
    }

    /** Integers take their whole range. Floats are small, so that every result of 16 bits or more is exact, averages too. */
    private static long[] input(DType dtype, int rank, int count) {
        SplittableRandom random = new SplittableRandom(rank);
        return switch (dtype) {
            case BOOL -> random.longs(count, 0, 2).toArray();
            case FLOAT16, BFLOAT16, FLOAT32, COMPLEX64, FLOAT8_E4M3, FLOAT8_E5M2 ->
                random.longs(count, -2, 3).map(v -> 3 * v).toArray();
            case FLOAT64, COMPLEX128 ->
                random.longs(count, -9, 10).map(v -> 420 * v).toArray();
            default -> random.longs(count).map(v -> narrow(dtype, v)).toArray();
        };
    }

    private static long narrow(DType dtype, long value) {
        return switch (dtype) {
            case BOOL -> value == 0 ? 0 : 1;
            case INT8 -> (byte) value;
            case UINT8 -> value & 0xFF;
            case INT16 -> (short) value;
            case INT32 -> (int) value;
            default -> value;
        };
    }

    @OnEveryTransport
    void everyKindOfMemoryAtOnceOnAnUnalignedSlice(Transport transport) {
        transport.run(Memory.values().length, world -> {
            for (int size : SIZES) {
                try (Allocation allocation =
                        List.of(Memory.values()).get(world.rank()).allocate(size + 2)) {
                    Tensor middle = allocation.tensor().slice(1, size + 1);
                    // Equal noise cancels in pairs, which leaves the middle rank's.
                    world.allReduce(Noise.fill(middle, Math.abs(world.rank() - 2)), BXOR);
                    Noise.check(middle, 0);
                    assertThat(allocation.tensor().getLong(0)).isZero();
                    assertThat(allocation.tensor().getLong(size + 1)).isZero();
                }
            }
        });
    }

    @OnEveryTransport
    void floatsAreBitIdenticalOnAllRanksWhoeverComesLast(Transport transport) {
        transport.run(5, world -> {
            for (DType dtype : List.of(FLOAT32, FLOAT64, FLOAT16, BFLOAT16)) {
                for (int count : List.of(100, 40_000)) {
                    double[] values = new SplittableRandom(world.rank())
                            .doubles(count, -100, 100)
                            .toArray();
                    Tensor first = Tensor.zeros(dtype, count).copyFrom(values);
                    world.allReduce(first, SUM);

                    Tensor neighbours = Tensor.zeros(dtype, count);
                    world.sendRecv(first, next(world), neighbours, previous(world));
                    assertThat(neighbours.readOnlySegment().mismatch(first.readOnlySegment()))
                            .isEqualTo(-1);

                    // This time the ranks enter one after another, from the highest down.
                    Tensor second = Tensor.zeros(dtype, count).copyFrom(values);
                    if (world.rank() < 4) {
                        awaitNudge(world, world.rank() + 1);
                    }
                    world.allReduceAsync(second, SUM);
                    if (world.rank() > 0) {
                        nudge(world, world.rank() - 1);
                    }
                    assertThat(second.readOnlySegment().mismatch(first.readOnlySegment()))
                            .isEqualTo(-1);
                }
            }
        });
    }

    @OnEveryTransport
    void halvesCombineInFloat32AndRoundOnceToTheNearestEven(Transport transport) {
        transport.run(3, world -> {
            for (DType dtype : List.of(FLOAT16, BFLOAT16)) {
                // From here up, neighbouring values are 2 apart, so adding 1 twice with rounding would add nothing.
                int edge = dtype == FLOAT16 ? 2048 : 256;
                int[][] cases = {{edge, 1, 1}, {1, edge, 1}, {1, 1, edge}, {edge, 1, 0}, {edge, 2, 1}};
                int[] expected = {edge + 2, edge + 2, edge + 2, edge, edge + 4};
                for (int count : List.of(5, 100_000)) {
                    Tensor tensor = Tensor.zeros(dtype, count)
                            .copyFrom(IntStream.range(0, count)
                                    .map(i -> cases[i % 5][world.rank()])
                                    .toArray());
                    world.allReduce(tensor, SUM);
                    assertThat(tensor.toIntArray())
                            .isEqualTo(IntStream.range(0, count)
                                    .map(i -> expected[i % 5])
                                    .toArray());
                }
            }
            Tensor nearOverflow = Tensor.full(FLOAT16, 60_000, 1);
            world.allReduce(nearOverflow, AVG);
            assertThat(nearOverflow.getDouble(0)).isEqualTo(60_000);
        });
    }

    @Test
    void complexNumbersMultiplyAndEightBitFloatsRoundOnce() {
        Transport.LOCAL.run(9, world -> {
            for (int count : List.of(3, 5_000)) {
                for (DType dtype : List.of(DType.COMPLEX64, DType.COMPLEX128)) {
                    Tensor product = Tensor.zeros(dtype, count);
                    product.viewAsReal().fill(1);
                    world.allReduce(product, ReduceOp.PRODUCT);
                    // (1 + i)^8 is 16.
                    assertThat(Arrays.stream(product.viewAsReal().toIntArray()).distinct())
                            .containsExactly(16);
                }
                for (DType dtype : List.of(DType.FLOAT8_E4M3, DType.FLOAT8_E5M2)) {
                    Tensor sum = Tensor.full(dtype, world.rank() == 0 ? 32 : 1, count);
                    world.allReduce(sum, SUM);
                    assertThat(Arrays.stream(sum.toIntArray()).distinct()).containsExactly(40);
                }
            }
        });
    }

    @OnEveryTransport
    void aNanOnAnyRankWins(Transport transport) {
        transport.run(3, world -> {
            for (DType dtype : List.of(FLOAT32, FLOAT64, FLOAT16, BFLOAT16)) {
                for (ReduceOp op : List.of(MIN, MAX, SUM)) {
                    Tensor tensor = Tensor.full(dtype, 1, 3);
                    tensor.setDouble(world.rank(), Double.NaN);
                    world.allReduce(tensor, op);
                    assertThat(Arrays.stream(tensor.toDoubleArray()))
                            .as("%s of %s", op, dtype)
                            .allMatch(v -> v.isNaN());
                }
            }
        });
    }
}
