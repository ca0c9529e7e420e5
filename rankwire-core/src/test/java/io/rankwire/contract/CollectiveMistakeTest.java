package io.rankwire.contract;

import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.INT32;
import static io.rankwire.ReduceOp.AVG;
import static io.rankwire.ReduceOp.MAX;
import static io.rankwire.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DeadlockException;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.Tensor;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Clause 17: calls that are wrong, on one rank or between ranks, are named and change nothing. */
class CollectiveMistakeTest {
    /** Returns calls of which no two agree. Each takes a tensor with a part per rank, and one part. */
    private static List<BiConsumer<Tensor, Tensor>> distinctCalls(ProcessGroup world) {
        long[] ones = new long[world.size()];
        Arrays.fill(ones, 1);
        return List.of(
                (_, _) -> world.barrier(),
                (_, _) -> world.split(0, 0),
                (_, part) -> world.broadcast(part, 0),
                (_, part) -> world.broadcast(part, 1),
                (_, part) -> world.allReduce(part, SUM),
                (_, part) -> world.allReduce(part, MAX),
                (_, part) -> world.allReduce(part.slice(0, 1), SUM),
                (_, part) -> world.reduce(part, SUM, 0),
                (all, part) -> world.reduceScatter(part, all, SUM),
                (all, part) -> world.allGather(all, part),
                (all, part) -> world.allGather(all.slice(0, ones.length), part.slice(0, 1), ones),
                (all, part) -> world.gather(all, part, 0),
                (all, part) -> world.scatter(part, all, 0),
                (all, _) -> world.allToAll(all, all));
    }

    private static void tryEveryPair(ProcessGroup world, int count) {
        Tensor all = Tensor.full(INT32, world.rank() + 1, (long) count * world.size());
        Tensor part = Tensor.full(INT32, -world.rank() - 1, count);
        List<BiConsumer<Tensor, Tensor>> calls = distinctCalls(world);
        for (int usual = 0; usual < calls.size(); usual++) {
            for (int unusual = 0; unusual < calls.size(); unusual++) {
                int odd = (usual + unusual) % world.size();
                var call = calls.get(world.rank() == odd ? unusual : usual);
                if (usual != unusual) {
                    assertThatThrownBy(() -> call.accept(all, part))
                            .isInstanceOf(MismatchException.class)
                            .hasMessageContaining("disagree: rank " + odd + " called");
                }
            }
        }
        assertThat(Arrays.stream(all.toIntArray()).distinct()).containsExactly(world.rank() + 1);
        assertThat(Arrays.stream(part.toIntArray()).distinct()).containsExactly(-world.rank() - 1);
        world.allReduce(part, MAX);
        assertThat(part.getLong(count - 1)).isEqualTo(-1);
    }

    @OnEveryTransport
    void anyTwoCallsAreToldApartWhateverTheirAlgorithms(Transport transport) {
        transport.run(3, world -> tryEveryPair(world, 100_000));
    }

    @Test
    void soTheyAreInALargeGroup() {
        Transport.LOCAL.run(11, world -> tryEveryPair(world, 2));
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 10})
    void countsThatDisagreeNameThePair(int ranks) {
        Transport.LOCAL.run(ranks, world -> {
            long[] twos = new long[ranks];
            Arrays.fill(twos, 2);
            long[] own = twos.clone();
            own[1] = world.rank() == 2 ? 3 : 2;
            Tensor even = Tensor.full(INT32, 7, 2L * ranks);
            Tensor all = Tensor.full(INT32, 8, Arrays.stream(own).sum());
            Tensor part = Tensor.full(INT32, 9, 2);
            String tooFew = "rank 1 sends 2 elements to rank 2, which expects 3";
            assertMismatch(() -> world.allToAll(all, even, own, twos), tooFew);
            assertMismatch(() -> world.allGather(all, part, own), tooFew);
            assertMismatch(() -> world.gather(all, part, own, 2), tooFew);
            assertMismatch(
                    () -> world.scatter(part, all, own, 2), "rank 2 sends 3 elements to rank 1, which expects 2");
            assertThat(all.toIntArray()).containsOnly(8);
            assertThat(part.toIntArray()).containsOnly(9);
            world.barrier();
        });
    }

    private static void assertMismatch(ThrowingCallable call, String text) {
        assertThatThrownBy(call).isInstanceOf(MismatchException.class).hasMessageContaining(text);
    }

    @Test
    void badArgumentsAreRefusedBeforeTheCallCounts() {
        Transport.LOCAL.run(2, world -> {
            Tensor two = Tensor.full(INT32, 2, 2);
            Tensor three = Tensor.full(INT32, 3, 3);
            Tensor four = Tensor.full(INT32, 4, 4);
            if (world.rank() == 0) {
                assertRefused(() -> world.broadcast(two, 2), "root 2 is out of range");
                assertRefused(() -> world.reduce(two, SUM, -1), "root -1 is out of range");
                assertRefused(() -> world.reduce(two, AVG, 0), "AVG makes no sense for int32");
                assertRefused(() -> world.allGather(three, two), "int32[3], but must hold 2 times the 2 elements");
                assertRefused(() -> world.allGather(Tensor.zeros(FLOAT32, 4), two), "dtypes must be equal");
                assertRefused(() -> world.gather(null, two, 0), "must not be null");
                assertRefused(() -> world.scatterAsync(two, three, 0), "send is int32[3]");
                assertRefused(() -> world.reduceScatter(four, two, SUM), "send is int32[2]");
                assertRefused(() -> world.allToAll(three, three), "a multiple of the 2 ranks");
                assertRefused(() -> world.allToAll(two, four), "the same number of elements");
                assertRefused(() -> world.allGather(four, two, new long[] {4}), "but has 1");
                assertRefused(() -> world.allGather(four, two, new long[] {5, -1}), "counts[1] is -1");
                assertRefused(() -> world.allGather(four, two, new long[] {2, 1}), "[2, 1] must add up to the 4");
                assertRefused(() -> world.allGather(four, two, new long[] {3, 1}), "counts[0] is 3");
                assertRefused(() -> world.gather(four, two, null, 0), "is null");
                long[] huge = {Long.MAX_VALUE, Long.MAX_VALUE};
                assertRefused(() -> world.allToAll(four, four, huge, huge), "must add up");
            }
            world.allGather(four, two);
            assertThat(four.toIntArray()).containsOnly(2);
            assertThat(three.toIntArray()).containsOnly(3);
        });
    }

    private static void assertRefused(ThrowingCallable call, String text) {
        assertThatThrownBy(call)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith("rank 0: ")
                .hasMessageContaining(text);
    }

    @Test
    void aSkippedCollectiveIsInTheDeadlockReport() {
        Transport.LOCAL.run(3, world -> {
            List<ThrowingCallable> calls = List.of(
                    () -> world.gather(Tensor.zeros(INT32, 6), Tensor.zeros(INT32, 2), 1), () -> world.recvNew(0));
            assertThatThrownBy(calls.get(world.rank() / 2))
                    .isInstanceOf(DeadlockException.class)
                    .hasMessageContaining(
                            "rank 0  gather(int32[2] per rank, root=1) (collective #1)  at CollectiveMistakeTest.java:")
                    .hasMessageContaining("rank 2 is not in gather");
        });
    }

    @Test
    void aRankThatIsAwaitedForAMessageIsNotBlamedForACollective() {
        Transport.LOCAL.run(3, world -> {
            ProcessGroup pair = world.newGroup(0, 1).orElse(null);
            if (world.rank() == 0) {
                var _ = world.irecvNew(2).toFuture();
            }
            assertThatThrownBy(world.rank() == 0 ? pair::barrier : () -> world.recvNew(0))
                    .isInstanceOf(DeadlockException.class)
                    .hasMessageContaining("Hint: rank 1 is not in barrier");
        });
    }

    @Test
    void withCountsTheWholeOfARootWhosePartIsFlatMustHaveTheOthersRows() {
        Transport.LOCAL.run(2, world -> {
            Tensor part = world.rank() == 0 ? Tensor.zeros(INT32, 12) : Tensor.zeros(INT32, 3, 4);
            long[] counts = {12, 12};
            assertThatThrownBy(() -> world.gather(Tensor.zeros(INT32, 4, 6), part, counts, 0))
                    .isInstanceOf(MismatchException.class);
            assertThatThrownBy(() -> world.scatter(part, Tensor.zeros(INT32, 4, 6), counts, 0))
                    .isInstanceOf(MismatchException.class);
            world.gather(Tensor.zeros(INT32, 6, 4), part, counts, 0);
        });
    }
}
