package io.rankwire.contract;

import static io.rankwire.DType.FLOAT64;
import static io.rankwire.DType.INT16;
import static io.rankwire.DType.INT32;
import static io.rankwire.DType.INT64;
import static io.rankwire.DType.INT8;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.nudge;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rankwire.DType;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.TensorInUseException;
import io.rankwire.testing.CollectiveTrial;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.RandomView;
import io.rankwire.testing.Transport;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Strided views: their values, their way through every call, and their guards (clause 9). */
class StridedTest {
    private static final List<DType> WIDTHS = List.of(INT8, INT16, INT32, FLOAT64);

    private static int[] noise(long seed, long count) {
        return new SplittableRandom(seed).ints(count, -128, 128).toArray();
    }

    private static void assertHolds(Tensor tensor, int[] values, long seed) {
        assertThat(Arrays.mismatch(tensor.toIntArray(), values))
                .as(
                        "the first wrong element of %s with the strides %s, seed %d",
                        tensor, Arrays.toString(tensor.strides()), seed)
                .isEqualTo(-1);
    }

    @Test
    void viewsReadAndWriteTheirOwnElementsOnly() {
        for (int seed = 0; seed < 300; seed++) {
            var random = new SplittableRandom(seed);
            int[] values = noise(seed, 360);
            Tensor base = Tensor.zeros(WIDTHS.get(seed % 4), 3, 4, 5, 6).copyFrom(values);
            RandomView made = RandomView.of(base, random);
            Tensor view = made.view();
            int[] own = made.valuesIn(values);
            assertHolds(view, own, seed);
            assertHolds(view.contiguous(), own, seed);
            assertThat(view.contentToString()).isEqualTo(view.contiguous().contentToString());
            assertThat(view.isContiguous())
                    .isEqualTo(IntStream.range(0, own.length).allMatch(i -> made.places()[i] == made.places()[0] + i));

            int from = random.nextInt(own.length);
            int length = random.nextInt(own.length - from + 1);
            int[] fresh = noise(-seed, own.length);
            System.arraycopy(fresh, from, own, from, length);
            own[from] = 5;
            view.copyFrom(fresh, from, from, length).setLong(from, 5);
            assertHolds(base, made.baseAfter(values, own), seed);
            view.fill(7);
            Arrays.fill(own, 7);
            assertHolds(base, made.baseAfter(values, own), seed);
        }
    }

    @Test
    void shapesAndStridesAreThoseOfPyTorch() {
        Tensor grid = Tensor.wrap(IntStream.range(0, 24).toArray()).reshape(2, 3, 4);
        assertThat(grid.strides()).containsExactly(12, 4, 1);
        assertThat(grid.transpose(0, -1).strides()).containsExactly(1, 4, 12);
        assertThat(grid.select(1, 2).strides()).containsExactly(12, 1);
        assertThat(grid.narrow(2, 1, 2).slice(1, 2).toIntArray()).containsExactly(13, 14, 17, 18, 21, 22);
        assertThat(grid.narrow(2, 4, 0).toIntArray()).isEmpty();
        assertThat(grid.narrow(2, 1, 2).reshape(6, 1, 2).toIntArray()).startsWith(1, 2, 5, 6);
        assertThat(grid.select(2, 3).reshape(-1).strides()).containsExactly(4);
        assertThat(grid.asStrided(new long[] {4}, new long[] {7}).toIntArray()).containsExactly(0, 7, 14, 21);
        assertThat(grid.contiguous()).isSameAs(grid);

        Tensor square = grid.select(0, 0).narrow(1, 0, 3);
        assertThat(square.copyFrom(square.transpose(0, 1)).toIntArray()).containsExactly(0, 4, 8, 1, 5, 9, 2, 6, 10);
    }

    @Test
    void whatDoesNotFitIsRefused() {
        Tensor grid = Tensor.zeros(INT32, 3, 4);
        Map<String, Runnable> mistakes = Map.of(
                "has no dimension 2", () -> grid.narrow(2, 0, 1),
                "has no dimension -3", () -> grid.transpose(0, -3),
                "it is a scalar", () -> Tensor.zeros(INT32).select(0, 0),
                "narrow(1, 3, 2)", () -> grid.narrow(1, 3, 2),
                "at most 3", () -> grid.narrow(0, 1, Long.MAX_VALUE),
                "select(0, 3)", () -> grid.select(0, 3),
                "contiguous() first", () -> grid.transpose(0, 1).reshape(12),
                "no elements overlap", () -> grid.asStrided(new long[] {2, 3}, new long[] {2, 1}),
                "holds all the elements", () -> grid.asStrided(new long[] {3}, new long[] {Long.MAX_VALUE}));
        mistakes.forEach((words, mistake) ->
                assertThatIllegalArgumentException().isThrownBy(mistake::run).withMessageContaining(words));
        assertThatIllegalStateException().isThrownBy(grid.select(1, 0)::segment).withMessageContaining("contiguous()");
    }

    /** Returns a view of 120,000 elements in rows of some length, which lie a little apart. */
    private static Tensor rowsOf(Tensor base, int length) {
        return base.slice(0, 120_000 / length * (length + 7L))
                .reshape(-1, length + 7)
                .narrow(1, 3, length);
    }

    @OnEveryTransport
    void longRowsGoIntoRowsOfAnyLengthAndLeaveTheGapsAlone(Transport transport) {
        transport.run(2, world -> {
            int[] values = noise(1, 150_000);
            Tensor base = Tensor.zeros(INT32, values.length);
            for (int length : List.of(50, 200, 1000, 60_000)) {
                int[] sent = rowsOf(Tensor.wrap(values), length).toIntArray();
                int[] expected = new int[values.length];
                rowsOf(Tensor.wrap(expected), length).copyFrom(sent);
                Tensor flat = Tensor.zeros(INT32, sent.length);
                if (world.rank() == 0) {
                    base.copyFrom(values);
                    world.send(rowsOf(base, length), 1);
                    world.send(flat.copyFrom(sent), 1);
                    world.isend(rowsOf(base, length), 1, 1);
                    // The send goes on from a packed copy.
                    world.recv(rowsOf(base, length), 1, 2);
                    world.allReduce(rowsOf(base, length), ReduceOp.SUM);
                } else {
                    for (int message = 0; message < 2; message++) {
                        world.recv(rowsOf(base.fill(0), length), 0);
                        assertHolds(base, expected, length);
                    }
                    world.send(flat, 0, 2);
                    world.recv(flat, 0, 1);
                    assertHolds(flat, sent, length);
                    world.allReduce(rowsOf(base, length), ReduceOp.SUM);
                }
                assertHolds(rowsOf(base, length), sent, length);
            }
        });
    }

    @OnEveryTransport
    void anyViewGoesIntoAnyOther(Transport transport) {
        transport.run(2, world -> {
            for (int seed = 0; seed < 24; seed++) {
                DType dtype = WIDTHS.get(seed % 4);
                long side = seed % 3 == 0 ? 60 : 9;
                int[] values = noise(seed, side * side * side);
                Tensor base = Tensor.zeros(dtype, side, side, side);
                RandomView made = RandomView.of(base, new SplittableRandom(seed));
                Tensor packed = Tensor.zeros(dtype, made.view().shape());
                if (world.rank() == 0) {
                    base.copyFrom(values);
                    world.send(made.view(), 1, 1);
                    world.isend(made.view(), 1, 2);
                    // The send goes on from a packed copy.
                    world.recv(made.view(), 1, 3);
                    assertHolds(base, made.baseAfter(values, new int[made.places().length]), seed);
                } else {
                    world.recv(made.view(), 0, 1);
                    assertHolds(base, made.baseAfter(new int[values.length], made.valuesIn(values)), seed);
                    world.send(packed, 0, 3);
                    assertHolds(world.recvNew(0, 2).tensor(), made.valuesIn(values), seed);
                }
                base.close();
            }
        });
    }

    @OnEveryTransport
    void everyCollectiveTakesViews(Transport transport) {
        transport.run(3, world -> {
            var random = new SplittableRandom(world.rank());
            CollectiveTrial.run(
                    world,
                    0,
                    24,
                    40_000,
                    tensor -> random.nextInt(4) == 0
                            ? tensor
                            : Tensor.zeros(tensor.dtype(), tensor.count(), 3)
                                    .select(1, 1)
                                    .copyFrom(tensor));
        });
    }

    @Test
    void aCallIsRefusedExactlyIfItSharesAnElementWithAPendingReceive() {
        Transport.LOCAL.run(1, world -> {
            int[] array = new int[360];
            Tensor allocated = Tensor.zeros(INT32, 360);
            long[][] shapes = {{3, 4, 5, 6}, {12, 30}, {30, 12}, {360}};
            for (int seed = 0; seed < 3000; seed++) {
                var random = new SplittableRandom(seed);
                Supplier<Tensor> base = seed % 2 == 0 ? () -> allocated : () -> Tensor.wrap(array);
                RandomView one = RandomView.of(base.get().reshape(shapes[random.nextInt(4)]), random);
                RandomView other = RandomView.of(base.get().reshape(shapes[random.nextInt(4)]), random);
                List<Request> pending = new ArrayList<>(List.of(world.irecv(one.view(), 0)));
                Throwable refusal = catchThrowable(() -> pending.add(world.irecv(other.view(), 0)));
                assertThat(refusal instanceof TensorInUseException)
                        .as("seed %d", seed)
                        .isEqualTo(one.overlaps(other));
                pending.forEach(Request::cancel);
            }
        });
    }

    @OnEveryTransport
    void twoColumnsOfOneGridAreReceivedAtOnce(Transport transport) {
        transport.run(2, world -> {
            Tensor grid = Tensor.full(FLOAT64, world.rank(), 5000, 4);
            if (world.rank() == 1) {
                awaitNudge(world, 0);
                world.send(grid.select(1, 2), 0, 3);
                awaitNudge(world, 0);
                world.send(grid.select(1, 1), 0, 0);
                collectivesOnFourColumnsAtOnce(world);
                return;
            }
            world.irecv(grid.select(1, 0), 1, 0);
            world.irecv(grid.select(1, 3), 1, 3);
            grid.narrow(1, 1, 2).fill(5);
            nudge(world, 1);
            assertThat(grid.narrow(1, 1, 3).slice(4999, 5000).toIntArray()).containsExactly(5, 5, 1);
            nudge(world, 1);
            assertThat(grid.select(0, 4999).toIntArray()).containsExactly(1, 5, 5, 1);
            collectivesOnFourColumnsAtOnce(world);
        });
    }

    /** Its sums are exact, so it holds on Gloo's wire too. */
    private static void collectivesOnFourColumnsAtOnce(ProcessGroup world) {
        int[] zeroth = noise(0, 4 * 5000);
        int[] first = noise(1, 4 * 5000);
        int[] expected = world.rank() == 0 ? zeroth.clone() : first.clone();
        Tensor grid = Tensor.zeros(INT32, 5000, 4).copyFrom(expected);
        Tensor last = grid.select(1, 3);
        Request.awaitAll(
                world.allReduceAsync(grid.select(1, 0), ReduceOp.SUM),
                world.reduceAsync(grid.select(1, 1), ReduceOp.SUM, 1),
                world.broadcastAsync(grid.select(1, 2), 1),
                world.allToAllAsync(last, last));
        for (int at = 0; at < expected.length; at += 4) {
            expected[at] = zeroth[at] + first[at];
            expected[at + 1] += world.rank() == 1 ? zeroth[at + 1] : 0;
            expected[at + 2] = first[at + 2];
            expected[at + 3] = (at < 10_000 ? zeroth : first)[world.rank() * 10_000 + at % 10_000 + 3];
        }
        assertHolds(grid, expected, 0);
    }

    @Test
    void aFailedReceiveSpoilsItsOwnElementsUntilTheyAreOverwritten() {
        Transport.LOCAL.run(1, world -> {
            for (int seed = 0; seed < 400; seed++) {
                var random = new SplittableRandom(seed);
                Tensor base = Tensor.zeros(INT32, 4, 5, 6);
                RandomView failed = RandomView.of(base, random);
                world.irecv(failed.view(), 0);
                world.send(Tensor.zeros(INT64, 1), 0);
                world.isend(Tensor.zeros(INT64, 1), 0, 1);
                world.recvNew(0, 1);
                BitSet spoiled = new BitSet();
                Arrays.stream(failed.places()).forEach(spoiled::set);
                for (int writes = 0; writes < 3; writes++) {
                    RandomView written = RandomView.of(base, random);
                    written.view().fill(1);
                    Arrays.stream(written.places()).forEach(spoiled::clear);
                }
                RandomView read = RandomView.of(base, random);
                if (Arrays.stream(read.places()).anyMatch(spoiled::get)) {
                    assertThatThrownBy(read.view()::toIntArray)
                            .as("seed %d", seed)
                            .isInstanceOf(MismatchException.class);
                } else {
                    assertThat(read.view().toIntArray()).hasSameSizeAs(read.places());
                }
            }
        });
    }

    @Test
    void aSpoiledGridMayBeOverwrittenByColumnsInAnyOrder() {
        Transport.LOCAL.run(1, world -> {
            int side = 3000;
            Tensor grid = Tensor.zeros(INT8, side, side);
            world.irecv(grid, 0);
            world.send(Tensor.zeros(INT64, 1), 0);
            world.isend(Tensor.zeros(INT64, 1), 0, 1);
            world.recvNew(0, 1);
            IntStream.of(1, 0)
                    .flatMap(odd -> IntStream.iterate(side - 2 + odd, column -> column > 0, column -> column - 2))
                    .forEach(column -> grid.select(1, column).fill(1));
            assertThat(grid.narrow(1, 1, side - 1).getLong(0)).isOne();
            assertThat(grid.toString()).contains("failed");
            grid.select(1, 0).fill(1);
            assertThat(grid.toString()).doesNotContain("failed");
            assertThat(grid.getLong(side)).isOne();
        });
    }
}
