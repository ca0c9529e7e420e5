package io.rankwire.contract;

import static io.rankwire.DType.INT32;
import static io.rankwire.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.Tensor;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Clause 17: collectives check shapes as messages do. */
class CollectiveShapeTest {
    private static Tensor ones(long... shape) {
        return Tensor.full(INT32, 1, shape);
    }

    private static long[] each(ProcessGroup world, long count) {
        long[] counts = new long[world.size()];
        Arrays.fill(counts, count);
        return counts;
    }

    @Test
    void withCountsAPartMayBeOneRowOrNoneOrSeveral() {
        Transport.LOCAL.run(3, world -> {
            long[] counts = {0, 12, 24};
            Tensor part = List.of(ones(0), ones(3, 4), ones(2, 3, 4)).get(world.rank());
            Tensor all = Tensor.zeros(INT32, 3, 3, 4);
            world.gather(all, part, counts, 0);
            world.scatter(part.fill(0), all, counts, 0);
            world.allGather(all.fill(0), part, counts);
            assertThat(all.toIntArray()).containsOnly(1);

            Tensor turned = world.rank() == 1 ? ones(4, 3) : part;
            assertThatThrownBy(() -> world.gather(world.rank() == 0 ? all : null, turned, counts, 0))
                    .isInstanceOf(MismatchException.class);
            Tensor joined = world.rank() == 2 ? ones(6, 4) : part;
            assertThatThrownBy(() -> world.gather(world.rank() == 0 ? all : null, joined, counts, 0))
                    .isInstanceOf(MismatchException.class);
        });
    }

    private static List<ThrowingCallable> everyCall(ProcessGroup world, Tensor part, Tensor all) {
        long[] counts = each(world, part.count());
        return List.of(
                () -> world.allReduce(part, SUM),
                () -> world.allReduceAsync(part, SUM).await(),
                () -> world.reduce(part, SUM, 0),
                () -> world.broadcast(part, 0),
                () -> world.reduceScatter(part, all, SUM),
                () -> world.allGather(all, part),
                () -> world.gather(all, part, 0),
                () -> world.scatter(part, all, 0),
                () -> world.allToAll(all, all),
                () -> world.allGather(all, part, counts),
                () -> world.gather(all, part, counts, 0),
                () -> world.scatter(part, all, counts, 0),
                () -> world.allToAll(all, all, counts, counts));
    }

    private static void transposeOneRank(ProcessGroup world, long columns) {
        boolean odd = world.rank() == 1;
        Tensor part = odd ? ones(columns, 2) : ones(2, columns);
        Tensor all = odd ? ones(columns * world.size(), 2) : ones(2L * world.size(), columns);
        for (ThrowingCallable call : everyCall(world, part, all)) {
            assertThatThrownBy(call)
                    .isInstanceOf(MismatchException.class)
                    .hasMessageFindingMatch("rank 1 called \\w+\\(int32\\[(\\*|" + columns + "),2]")
                    .hasMessageContaining("," + columns + "]");
        }
        assertThat(Arrays.stream(part.toIntArray()).distinct()).containsExactly(1);
        assertThat(Arrays.stream(all.toIntArray()).distinct()).containsExactly(1);
        world.barrier();
    }

    @OnEveryTransport
    void ranksWhoseShapesDifferAllThrowAndTheGroupWorksOn(Transport transport) {
        transport.run(3, world -> {
            transposeOneRank(world, 3);
            transposeOneRank(world, 100_000);
        });
    }

    @Test
    void soTheyDoInALargeGroup() {
        Transport.LOCAL.run(10, world -> transposeOneRank(world, 3));
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 10})
    void aFlatTensorFitsAnyShape(int ranks) {
        Transport.LOCAL.run(ranks, world -> {
            for (long columns : new long[] {3, 30_000}) {
                long[] shape = world.rank() == 1 ? new long[] {2 * columns} : new long[] {2, columns};
                Tensor part = ones(shape);
                world.allReduce(part, SUM);
                assertThat(part.getLong(2 * columns - 1)).isEqualTo(ranks);

                Tensor all = world.rank() == 0 ? ones(2 * columns * ranks) : ones(ranks, 2, columns);
                world.allGather(all, part.fill(world.rank()), each(world, 2 * columns));
                assertThat(IntStream.range(0, ranks).mapToLong(rank -> all.getLong(rank * 2L * columns)))
                        .containsExactlyElementsOf(
                                IntStream.range(0, ranks).asLongStream().boxed().toList());
            }
        });
    }

    @Test
    void partsAreStackedOrJoinedAlongTheFirstDimension() {
        Transport.LOCAL.run(2, world -> {
            for (Tensor all : List.of(ones(12), ones(2, 2, 3), ones(4, 3), ones(1, 4, 3))) {
                world.allGather(all, Tensor.full(INT32, world.rank(), 2, 3));
                assertThat(all.toIntArray()).containsExactly(0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1);
            }
            Tensor row = ones(1, 4);
            world.allGather(row, Tensor.full(INT32, world.rank(), 1, 2));
            assertThat(row.toIntArray()).containsExactly(0, 0, 1, 1);

            Tensor stack = ones(2, 1, 2);
            world.allToAll(stack, Tensor.full(INT32, world.rank(), 2, 2));
            assertThat(stack.toIntArray()).containsExactly(0, 0, 1, 1);

            Tensor rows = ones(3, 2);
            world.allGather(rows, Tensor.full(INT32, world.rank(), world.rank() + 1, 2), new long[] {2, 4});
            assertThat(rows.toIntArray()).containsExactly(0, 0, 1, 1, 1, 1);
        });
    }

    @Test
    void aJoinOfColumnsIsRefused() {
        Transport.LOCAL.run(2, world -> {
            Tensor columns = ones(2, 2);
            Tensor joined = ones(2, 4);
            long[] fours = {4, 4};
            List<ThrowingCallable> calls = List.of(
                    () -> world.allGather(joined, columns),
                    () -> world.gather(joined, columns, world.rank()),
                    () -> world.scatter(columns, joined, world.rank()),
                    () -> world.reduceScatterAsync(columns, joined, SUM),
                    () -> world.allGather(joined, columns, fours),
                    () -> world.allToAll(joined, ones(4, 2)),
                    () -> world.allToAll(joined, ones(4, 2), fours, fours),
                    () -> world.allToAll(ones(3, 2), ones(6)));
            assertThat(calls)
                    .allSatisfy(call -> assertThatThrownBy(call)
                            .isInstanceOf(IllegalArgumentException.class)
                            .hasMessageContainingAll("rank " + world.rank(), "first dimension", "flat"));
            assertThatThrownBy(calls.getFirst()).hasMessageContaining("make recv int32[4,2]");
            world.barrier();
        });
    }

    @Test
    void theRootsWholeIsComparedWithTheOthersPartsEvenIfItsOwnIsFlat() {
        Transport.LOCAL.run(2, world -> {
            Tensor wrong = world.rank() == 0 ? ones(6) : ones(3, 2);
            assertThatThrownBy(() -> world.scatter(wrong, ones(4, 3), 0)).isInstanceOf(MismatchException.class);
            assertThatThrownBy(() -> world.gather(ones(4, 3), wrong, 0)).isInstanceOf(MismatchException.class);
            world.scatter(wrong, ones(2, 3, 2), 0);
            world.scatter(wrong, ones(2, 6), 0);
        });
    }
}
