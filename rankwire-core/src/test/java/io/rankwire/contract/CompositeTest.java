package io.rankwire.contract;

import static io.rankwire.DType.BFLOAT16;
import static io.rankwire.DType.BOOL;
import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.FLOAT64;
import static io.rankwire.DType.INT16;
import static io.rankwire.DType.INT32;
import static io.rankwire.DType.INT64;
import static io.rankwire.DType.UINT8;
import static io.rankwire.ReduceOp.AVG;
import static io.rankwire.ReduceOp.BAND;
import static io.rankwire.ReduceOp.MAX;
import static io.rankwire.ReduceOp.MIN;
import static io.rankwire.ReduceOp.PRODUCT;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.Combiner;
import io.rankwire.DType;
import io.rankwire.DeadlockException;
import io.rankwire.MismatchException;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.TensorInUseException;
import io.rankwire.ValueRequest;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Clauses 17 and 18 for joins along a dimension, scans, indices, the program's operators and the calls that allocate. */
class CompositeTest {
    /** Appends a digit, so the result shows the order and the grouping. */
    private static final Combiner DIGITS =
            (accumulated, next) -> accumulated.setLong(0, 10 * accumulated.getLong(0) + next.getLong(0));

    private static Tensor noise(long seed, long... shape) {
        Tensor tensor = Tensor.zeros(INT32, shape);
        return tensor.copyFrom(
                new SplittableRandom(seed).ints(tensor.count(), -99, 100).toArray());
    }

    private static int[] sumOfNoise(int ranks, long... shape) {
        int[] sum = Tensor.zeros(INT32, shape).toIntArray();
        for (int rank = 0; rank < ranks; rank++) {
            int[] next = noise(rank, shape).toIntArray();
            Arrays.setAll(sum, i -> sum[i] + next[i]);
        }
        return sum;
    }

    private static void assertSame(Tensor actual, Tensor expected) {
        assertThat(actual.shape()).isEqualTo(expected.shape());
        assertThat(Arrays.mismatch(actual.toIntArray(), expected.toIntArray())).isEqualTo(-1);
    }

    @OnEveryTransport
    void everyResultInASmallGroup(Transport transport) {
        transport.run(3, world -> everyResult(world, 4_001));
    }

    @Test
    void everyResultAloneAndInALargeGroup() {
        Transport.LOCAL.run(1, world -> everyResult(world, 50));
        Transport.LOCAL.run(9, world -> everyResult(world, 700));
    }

    private static void everyResult(ProcessGroup world, int many) {
        for (int count : new int[] {0, 2, many}) {
            alongEachDimension(world, count);
            unevenReduceScatter(world, 20L * count);
            scans(world, 7 * count);
            indices(world, count);
        }
        combiners(world);
        newTensors(world, many);
        numbers(world);
        bytesAndStrings(world);
    }

    private static void alongEachDimension(ProcessGroup world, long count) {
        int root = world.size() - 1;
        for (int dim = -1; dim < 2; dim++) {
            long[] shape = {2, count, 2};
            Tensor part = Tensor.zeros(INT32, shape);
            long length = shape[Math.floorMod(dim, 3)];
            shape[Math.floorMod(dim, 3)] *= world.size();
            Tensor whole = noise(77, shape);
            Tensor own = whole.narrow(dim, world.rank() * length, length);

            world.scatter(part, world.rank() == root ? whole : null, root, dim);
            assertSame(part, own);
            Tensor joined = Tensor.zeros(INT32, shape);
            world.gatherAsync(world.rank() == root ? joined : null, own, root, dim)
                    .await();
            assertSame(joined, world.rank() == root ? whole : Tensor.zeros(INT32, shape));
            Tensor inPlace = joined.fill(0).narrow(dim, world.rank() * length, length);
            world.allGather(joined, inPlace.copyFrom(own), dim);
            assertSame(joined, whole);
            world.reduceScatter(part, noise(world.rank(), shape), SUM, dim);
            whole.copyFrom(sumOfNoise(world.size(), shape));
            assertSame(part, own);
        }
    }

    private static void unevenReduceScatter(ProcessGroup world, long count) {
        long[] counts = LongStream.range(0, world.size())
                .map(rank -> rank == 0 ? count : rank % 2 == 1 ? 0 : count / 10 + rank)
                .toArray();
        long total = Arrays.stream(counts).sum();
        long from = Arrays.stream(counts, 0, world.rank()).sum();
        Tensor send = noise(world.rank(), total);
        Tensor recv = world.rank() == 0 ? send.slice(0, count) : Tensor.zeros(INT32, counts[world.rank()]);
        world.reduceScatter(recv, send, counts, SUM);
        assertSame(recv, Tensor.wrap(sumOfNoise(world.size(), total)).narrow(0, from, recv.count()));
    }

    private static void scans(ProcessGroup world, int count) {
        Tensor inclusive = Tensor.zeros(INT32, count, 2).select(1, 1).copyFrom(noise(world.rank(), count));
        Tensor exclusive = noise(world.rank(), count);
        world.scanAsync(inclusive, SUM);
        world.exclusiveScan(exclusive, SUM);
        assertSame(inclusive, Tensor.wrap(sumOfNoise(world.rank() + 1, count)));
        assertSame(exclusive, Tensor.wrap(sumOfNoise(world.rank(), count)));
    }

    private static void indices(ProcessGroup world, int count) {
        for (ReduceOp op : List.of(MIN, MAX)) {
            // Few values, so that there are ties. The higher rank has the lower index.
            IntFunction<int[]> valuesOf =
                    rank -> new SplittableRandom(rank).ints(count, -1, 2).toArray();
            Tensor values = Tensor.zeros(op == MIN ? INT16 : FLOAT32, count).copyFrom(valuesOf.apply(world.rank()));
            Tensor indices = Tensor.full(INT64, 100 - world.rank(), count);
            world.allReduceIndexedAsync(values, indices, op).await();
            world.allReduceIndexedAsync(values, indices, op);
            int[] best = valuesOf.apply(0);
            int[] where = Tensor.full(INT32, 100, count).toIntArray();
            for (int rank = 1; rank < world.size(); rank++) {
                int[] other = valuesOf.apply(rank);
                for (int i = 0; i < count; i++) {
                    if (op == MIN ? other[i] <= best[i] : other[i] >= best[i]) {
                        best[i] = other[i];
                        where[i] = 100 - rank;
                    }
                }
            }
            assertSame(indices, Tensor.wrap(where));
            assertSame(values, Tensor.wrap(best));
        }
    }

    private static void combiners(ProcessGroup world) {
        Tensor all = number(world.rank() + 1L);
        Tensor prefix = number(world.rank() + 1L);
        Tensor atRoot = number(world.rank() + 1L).reshape(1, 1);
        Request.awaitAll(world.allReduceAsync(all, DIGITS), world.scanAsync(prefix, DIGITS));
        world.reduce(
                atRoot,
                (accumulated, next) -> {
                    assertThat(next.shape()).containsExactly(1, 1);
                    // This takes the engine's lock, which is not reentrant.
                    assertThat(world.tryProbe(0, 5)).isEmpty();
                    DIGITS.combine(accumulated, next);
                },
                world.size() - 1);
        assertThat(all.getLong(0)).hasToString("123456789".substring(0, world.size()));
        assertThat(prefix.getLong(0)).hasToString("123456789".substring(0, world.rank() + 1));
        assertThat(atRoot.getLong(0)).isEqualTo(world.rank() == world.size() - 1 ? all.getLong(0) : world.rank() + 1);
    }

    private static void newTensors(ProcessGroup world, long count) {
        int rank = world.rank();
        BiFunction<Integer, Integer, Tensor> part = (src, dst) -> src == 1
                ? noise(dst)
                : noise(10L * src + dst, (src + dst + 1) % 3, count).transpose(0, 1);
        Tensor[] own = IntStream.range(0, world.size())
                .mapToObj(dst -> part.apply(rank, dst))
                .toArray(Tensor[]::new);
        ValueRequest<Tensor[]> exchanged = world.allToAllNewAsync(own);
        Tensor[] everywhere = world.allGatherNew(own[0]);
        Tensor[] atRoot = world.gatherNew(own[0], 0);
        assertSame(world.scatterNew(rank == 0 ? own : null, 0), part.apply(0, rank));
        assertSame(world.broadcastNew(rank == 0 ? own[0] : null, 0), part.apply(0, 0));
        assertThat(atRoot).hasSize(rank == 0 ? world.size() : 0);
        for (int src = 0; src < world.size(); src++) {
            assertSame(exchanged.value()[src], part.apply(src, rank));
            assertSame(everywhere[src], part.apply(src, 0));
            everywhere[src].close();
            if (rank == 0) {
                assertSame(atRoot[src], part.apply(src, 0));
            }
        }
    }

    private static void numbers(ProcessGroup world) {
        int rank = world.rank();
        assertThat(world.allReduce((1L << 55) + 1, SUM)).isEqualTo(world.size() * ((1L << 55) + 1));
        assertThat(world.allReduce(rank + 0.5, MAX)).isEqualTo(world.size() - 0.5);
        assertThat(world.exclusiveScan(3, SUM)).isEqualTo(3L * rank);
        assertThat(world.scan(2.0 * rank, AVG)).isEqualTo(rank);
        assertThat(world.broadcast(rank + 7, 0)).isEqualTo(7);
        assertThat(world.broadcast(rank + 0.25, 0)).isEqualTo(0.25);
        assertThat(world.allGather(rank))
                .isEqualTo(LongStream.range(0, world.size()).toArray());
        assertThat(world.allGather(0.5)).hasSize(world.size()).containsOnly(0.5);
    }

    private static void bytesAndStrings(ProcessGroup world) {
        byte[] bytes = {(byte) world.rank(), 9};
        var first = world.broadcastBytesAsync(bytes, 0);
        var all = world.allGatherBytesAsync(bytes);
        var received = world.irecvBytes(previous(world), 1);
        world.isendBytes(bytes, next(world), 1);
        bytes[1] = 0;
        var text = world.irecvString(previous(world), 2);
        world.isendString("é" + world.rank(), next(world), 2);
        var names = world.allGatherStringsAsync("x".repeat(world.rank())).toValueFuture();
        // The two forms of a call match.
        assertThat(
                        world.rank() == 0
                                ? world.broadcastString("ü", 0)
                                : world.broadcastStringAsync(null, 0).value())
                .isEqualTo("ü");
        assertThat(first.value()).containsExactly(0, 9);
        assertThat(all.value().getLast()).containsExactly(world.size() - 1, 9);
        assertThat(received.value()).containsExactly(previous(world), 9).isSameAs(received.value());
        assertThat(text.value()).isEqualTo("é" + previous(world));
        assertThat(names.join()).hasSize(world.size()).endsWith("x".repeat(world.size() - 1));
    }

    @Test
    void identitiesRoundingAndNaN() {
        Transport.LOCAL.run(3, world -> {
            Map<List<Object>, Double> identities = new LinkedHashMap<>();
            identities.put(List.of(FLOAT64, MIN), Double.POSITIVE_INFINITY);
            identities.put(List.of(BFLOAT16, MAX), Double.NEGATIVE_INFINITY);
            identities.put(List.of(BFLOAT16, PRODUCT), 1.0);
            identities.put(List.of(INT16, MAX), -32768.0);
            identities.put(List.of(INT32, MIN), (double) Integer.MAX_VALUE);
            identities.put(List.of(UINT8, MIN), 255.0);
            identities.put(List.of(INT64, BAND), -1.0);
            identities.put(List.of(BOOL, BAND), 1.0);
            identities.forEach((call, identity) -> {
                Tensor t = Tensor.full((DType) call.getFirst(), 1, 5);
                world.exclusiveScan(t, (ReduceOp) call.getLast());
                assertThat(t.toDoubleArray()).as("%s", call).containsOnly(world.rank() == 0 ? identity : 1);
            });

            // Rounding at each step would lose both ones.
            Tensor halves = Tensor.full(BFLOAT16, world.rank() == 0 ? 256 : 1, 600);
            world.scan(halves, SUM);
            assertThat(halves.toIntArray()).containsOnly(world.rank() == 2 ? 258 : 256);

            for (ReduceOp op : List.of(MIN, MAX)) {
                Tensor value = Tensor.full(FLOAT32, world.rank() == 0 ? 1 : Double.NaN);
                Tensor index = Tensor.full(INT64, world.rank());
                world.allReduceIndexed(value, index, op);
                assertThat(value.getDouble(0)).isNaN();
                assertThat(index.getLong(0)).isEqualTo(1);
            }
        });
    }

    @OnEveryTransport
    void anOperatorThatThrowsAndCallsThatDifferFailOnEveryRankAndTheGroupWorksOn(Transport transport) {
        transport.run(3, world -> {
            Tensor t = Tensor.full(INT64, world.rank(), 2, 2);
            Combiner broken = (accumulated, _) -> {
                accumulated.fill(9);
                throw new ArithmeticException("planted");
            };
            for (Runnable call : List.<Runnable>of(
                    () -> world.allReduce(t, broken),
                    () -> world.reduceAsync(t, broken, 2).await(),
                    () -> world.scan(t, broken))) {
                assertThatThrownBy(call::run)
                        .isExactlyInstanceOf(RankwireException.class)
                        .hasMessageContainingAll("the Combiner on rank", "ArithmeticException: planted");
            }
            boolean odd = world.rank() == 1;
            Tensor whole = Tensor.zeros(INT64, odd ? 6 : 2, odd ? 2 : 6);
            long[] counts = {odd ? 0 : 4, 4, odd ? 8 : 4};
            Map<String, Runnable> mistakes = new TreeMap<>(Map.of(
                    "called allGatherNew()", odd ? () -> world.allGatherNew(t) : world::barrier,
                    "called scan(int64[2,2], MAX)",
                            () -> world.scanAsync(t, odd ? MAX : SUM).await(),
                    "called exclusiveScan(int64[1,4]", () -> world.exclusiveScan(odd ? t.reshape(1, 4) : t, SUM),
                    "a Combiner", odd ? () -> world.allReduce(t, DIGITS) : () -> world.allReduce(t, SUM),
                    "per rank, dim=1)", () -> world.allGather(whole, t, odd ? 0 : 1),
                    "sends 0 elements to rank 0", () -> world.reduceScatter(t, whole.reshape(-1), counts, SUM),
                    "broadcastBytes(root=1)", () -> world.broadcastBytes(new byte[1], odd ? 1 : 0)));
            mistakes.forEach((words, call) -> assertThatThrownBy(call::run)
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContainingAll(words, "CompositeTest.java:"));
            assertThat(t.toLongArray()).containsOnly(world.rank());
            assertThat(world.scan(1, SUM)).isEqualTo(world.rank() + 1);
        });
    }

    @Test
    void anOperatorThatUsesTheCallsOwnTensorFailsAtOnce() {
        Transport.LOCAL.run(2, world -> {
            Tensor t = number(3);
            Combiner mistaken = (_, next) -> t.setLong(0, next.getLong(0));
            for (Runnable call : List.<Runnable>of(
                    () -> world.allReduce(t, mistaken),
                    () -> world.reduceAsync(t, mistaken, 1).await())) {
                assertThatThrownBy(call::run).hasMessageContainingAll("TensorInUseException", "its own two arguments");
            }
            world.allReduce(t, DIGITS);
            assertThat(t.getLong(0)).isEqualTo(33);
        });
    }

    @Test
    void localWorkThatFailsOnOneRankFailsTheLaterCollectivesOnAll() {
        Transport.LOCAL.run(2, world -> {
            if (world.rank() == 0) {
                Request pending;
                try (Arena arena = Arena.ofShared()) {
                    pending = world.scanAsync(Tensor.wrap(arena.allocate(Long.BYTES), INT64, 1), SUM);
                }
                world.send(number(0), 1);
                assertThatThrownBy(pending::await).hasMessageContaining("keep it open");
                assertThatThrownBy(world::barrier).hasMessageContaining("keep it open");
            } else {
                world.recvNew(0);
                // The scan may finish here before the news comes.
                assertThatThrownBy(() -> {
                            world.scan(1, SUM);
                            world.barrier();
                        })
                        .hasMessageContainingAll("was given up by rank 0", "keep it open");
            }
        });
    }

    /** All of them are between their stages at once, among plain collectives, and are awaited last first. */
    @Test
    void manyThatOverlapKeepTheirStagesApart() {
        for (int size : new int[] {3, 9}) {
            Transport.LOCAL.run(size, world -> {
                List<Runnable> checks = new ArrayList<>();
                for (int call = 1; call <= 4; call++) {
                    long own = call;
                    Tensor prefix = number(own);
                    Tensor digits = number(own);
                    Tensor sum = number(own);
                    world.scanAsync(prefix, SUM);
                    world.allReduceAsync(digits, DIGITS);
                    var text = world.broadcastStringAsync("x".repeat(call), call % size);
                    world.allReduce(sum, SUM);
                    checks.addFirst(() -> {
                        assertThat(text.value()).hasSize((int) own);
                        assertThat(digits.getLong(0)).hasToString(("" + own).repeat(size));
                        assertThat(prefix.getLong(0)).isEqualTo(own * (world.rank() + 1));
                        assertThat(sum.getLong(0)).isEqualTo(own * size);
                    });
                }
                checks.forEach(Runnable::run);
            });
        }
    }

    @Test
    void badArgumentsAreRefusedBeforeAnythingBegins() {
        Transport.LOCAL.run(2, world -> {
            Tensor t = Tensor.zeros(INT64, 2, 3);
            long[] array = new long[3];
            Map<String, Runnable> mistakes = Map.of(
                    "has no dimension 2", () -> world.allGather(t, t, 2),
                    "make recv int64[2,6]", () -> world.allGather(Tensor.zeros(INT64, 4, 3), t, 1),
                    "no identity", () -> world.exclusiveScan(0.5, AVG),
                    "use MIN or MAX", () -> world.allReduceIndexed(t, Tensor.zeros(INT64, 6), SUM),
                    "make the indices int64[2,3]", () -> world.allReduceIndexed(t, Tensor.zeros(INT32, 6), MIN),
                    "overlap", () -> world.allReduceIndexed(Tensor.wrap(array), Tensor.wrap(array), MIN),
                    "each of the 2 ranks", () -> world.allToAllNew(new Tensor[] {t}),
                    "must add up", () -> world.reduceScatter(t, t, new long[] {6, 1}, SUM));
            if (world.rank() == 0) {
                mistakes.forEach((words, call) -> assertThatIllegalArgumentException()
                        .isThrownBy(call::run)
                        .withMessageContaining(words));
            }
            world.allReduceIndexed(t.select(1, 0), t.select(1, 1), MIN);
        });
    }

    @Test
    void aPendingOneGuardsItsTensorsShowsInADeadlockAndFailsAtALoss() {
        Transport.LOCAL.run(2, world -> {
            if (world.rank() == 1) {
                Request word = world.irecvNew(0);
                assertThatThrownBy(word::await).isInstanceOf(DeadlockException.class);
                word.await();
                return;
            }
            Tensor values = number(1);
            Tensor indices = number(2);
            Request pending = world.allReduceIndexedAsync(values, indices, MAX);
            assertThatThrownBy(() -> world.isend(indices, 1)).isInstanceOf(TensorInUseException.class);
            assertThatThrownBy(() -> values.getLong(0))
                    .isInstanceOf(DeadlockException.class)
                    .hasMessageContaining("rank 1 is not in allReduceIndexed (collective #1 of the world)");
            world.send(number(0), 1);
            assertThatThrownBy(pending::await).isInstanceOf(PeerLostException.class);
            assertThat(indices.getLong(0)).isEqualTo(2);
        });
    }

    @Test
    void readingEitherResultOfAnIndexedReductionEndsTheUseOfBoth() {
        Transport.LOCAL.run(1, world -> {
            for (int read = 0; read < 2; read++) {
                List<Tensor> results = List.of(Tensor.full(DType.INT64, 5, 1), Tensor.full(DType.INT64, 5, 1));
                world.allReduceIndexedAsync(results.get(0), results.get(1), ReduceOp.MAX);
                assertThat(results.get(read).getLong(0)).isEqualTo(5);
                world.isend(results.get(1 - read), 0);
                assertThat(world.recvNew(0).tensor().getLong(0)).isEqualTo(5);
            }
        });
    }
}
