package io.rankwire.internal.simulator;

import static io.rankwire.internal.type.Datatype.INT32;
import static io.rankwire.internal.type.Operator.SUM;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.algorithm.Algorithms;
import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Up to hundreds of real engines, on one thread: the collectives' results, and the message counts that the docs give. */
class LargeGroupSimulationTest {
    private final Random random = new Random(1);
    private final List<Cable> cables = new ArrayList<>();
    private final List<Region> tensors = new ArrayList<>();
    private Driver[] engines;
    private Algorithms[] algorithms;

    @ParameterizedTest
    @CsvSource({"16, 16, 4, 2", "64, 1, 6, 2", "256, 8, 8, 3"})
    @Tag("slow")
    void messagesGrowAsDocumented(int ranks, int ranksPerHost, int log2, int levels) {
        start(ranks, ranksPerHost);
        int total = ranks * (ranks - 1) / 2;
        int count = 1 << 15;

        assertThat(run(rank -> algorithms[rank].barrier(false))).isEqualTo(log2);

        Region[] small = tensors(2, rank -> i -> rank + i);
        assertThat(run(rank -> algorithms[rank].allReduce(small[rank], SUM, false)))
                .isEqualTo(log2);
        check(small, _ -> i -> total + ranks * i);

        Region[] large = tensors(count, rank -> i -> rank + i);
        assertThat(run(rank -> algorithms[rank].allReduce(large[rank], SUM, false)))
                .isBetween(log2 + 1, log2 + 14 * levels);
        check(large, _ -> i -> total + ranks * i);

        Region[] partial = tensors(count, rank -> i -> rank + i);
        assertThat(run(rank -> algorithms[rank].reduce(partial[rank], SUM, 5, false)))
                .isBetween(log2 + 1, log2 + 7 * levels + 1);
        check(partial, rank -> i -> rank == 5 ? total + ranks * i : rank + i);

        assertThat(run(rank -> algorithms[rank].broadcast(partial[rank], 7, false)))
                .isBetween(log2 + 1, log2 + 10);
        check(partial, _ -> i -> 7 + i);

        Region[] gathered = tensors(2 * ranks, _ -> _ -> -1);
        Region[] own = tensors(2, rank -> i -> 2 * rank + i);
        assertThat(run(rank -> algorithms[rank].allGather(gathered[rank], own[rank], null, false)))
                .isEqualTo(log2);
        check(gathered, _ -> i -> i);

        int part = 16;
        Region[] outgoing = tensors(part * ranks, rank -> i -> rank * 100_000 + i);
        Region[] incoming = tensors(part * ranks, _ -> _ -> -1);
        assertThat(run(rank -> algorithms[rank].allToAll(incoming[rank], outgoing[rank], null, null, false)))
                .isEqualTo(log2 + ranks - 1);
        check(incoming, rank -> i -> i / part * 100_000 + rank * part + i % part);

        Region[] reduced = tensors(part, _ -> _ -> -1);
        assertThat(run(rank -> algorithms[rank].reduceScatter(reduced[rank], outgoing[rank], null, SUM, false)))
                .isEqualTo(log2 + ranks - 1);
        check(reduced, rank -> i -> total * 100_000 + ranks * (rank * part + i));
    }

    /** Up to 8 ranks only a part has to fit in an inline round, which does not count as a message. The whole input would not fit. */
    @ParameterizedTest
    @CsvSource({"3, 64, 0", "8, 64, 0", "9, 4, 4"})
    void smallPartsRideOnTheAgreement(int ranks, int part, int messages) {
        start(ranks, ranks);
        int total = ranks * (ranks - 1) / 2;
        Region[] outgoing = tensors(part * ranks, rank -> i -> rank * 100_000 + i);

        Region[] incoming = tensors(part * ranks, _ -> _ -> -1);
        assertThat(run(rank -> algorithms[rank].allToAll(incoming[rank], outgoing[rank], null, null, false)))
                .isEqualTo(messages);
        check(incoming, rank -> i -> i / part * 100_000 + rank * part + i % part);

        Region[] own = tensors(part, _ -> _ -> -1);
        assertThat(run(rank -> algorithms[rank].reduceScatter(own[rank], outgoing[rank], null, SUM, false)))
                .isEqualTo(messages);
        check(own, rank -> i -> total * 100_000 + ranks * (rank * part + i));

        assertThat(run(rank ->
                        algorithms[rank].scatter(own[rank], rank == 2 ? outgoing[rank] : null, false, null, 2, false)))
                .isEqualTo(messages);
        check(own, rank -> i -> 200_000 + rank * part + i);
    }

    /** Rank 1's parts are too long for an inline round, and the others' are not. */
    @Test
    void partsWithCountsMayRideOrFollow() {
        int[][] counts = {{1, 0, 5}, {2, 4000, 3000}, {7, 3, 0}};
        start(3, 3);
        Region[] outgoing = new Region[3];
        Region[] incoming = new Region[3];
        for (int rank = 0; rank < 3; rank++) {
            int self = rank;
            outgoing[rank] = tensor(IntStream.range(0, 3).flatMap(dst -> part(self, dst, counts)));
            incoming[rank] = tensor(IntStream.range(0, 3)
                    .flatMap(src -> part(src, self, counts))
                    .map(_ -> -1));
        }

        run(rank -> algorithms[rank].allToAll(
                incoming[rank],
                outgoing[rank],
                Arrays.stream(counts).mapToLong(row -> row[rank]).toArray(),
                Arrays.stream(counts[rank]).asLongStream().toArray(),
                false));

        assertThat(Arrays.stream(engines).map(Driver::messagesSent)).containsExactly(0L, 2L, 0L);
        check(incoming, rank -> {
            int[] expected = IntStream.range(0, 3)
                    .flatMap(src -> part(src, rank, counts))
                    .toArray();
            return i -> expected[i];
        });
    }

    private static IntStream part(int src, int dst, int[][] counts) {
        return IntStream.range(0, counts[src][dst]).map(i -> src * 100_000 + dst * 10_000 + i);
    }

    @AfterEach
    void stop() {
        Arrays.stream(engines).forEach(engine -> engine.abort(new IllegalStateException("the simulation is over")));
        tensors.forEach(tensor -> tensor.storage().close());
        cables.forEach(Cable::close);
    }

    private void start(int ranks, int ranksPerHost) {
        MemorySegment heap =
                SharedHeap.instance() == null ? null : SharedHeap.instance().memory();
        Endpoint[][] links = new Endpoint[ranks][ranks];
        for (int a = 0; a < ranks; a++) {
            for (int b = 0; b <= a; b++) {
                cables.add(
                        a == b
                                ? Cable.loop(2048, heap)
                                : Cable.rings(2048, a / ranksPerHost == b / ranksPerHost ? heap : null));
                links[a][b] = cables.getLast().near();
                links[b][a] = cables.getLast().far();
            }
        }
        int[] hosts = IntStream.range(0, ranks).map(rank -> rank / ranksPerHost).toArray();
        engines = new Driver[ranks];
        algorithms = new Algorithms[ranks];
        for (int rank = 0; rank < ranks; rank++) {
            engines[rank] =
                    new Driver(rank, Driver.NO_BUDGET, () -> 0, links[rank], hosts, () -> false, Assertions::fail);
            algorithms[rank] = new Algorithms(engines[rank].world());
        }
    }

    /** Runs a collective with the ranks taking turns at random, and returns the most messages that one rank sent. */
    private int run(IntFunction<Collective> collective) {
        long[] before = Arrays.stream(engines).mapToLong(Driver::messagesSent).toArray();
        List<Collective> calls = IntStream.range(0, engines.length)
                .mapToObj(rank -> collective.apply(rank).begin())
                .toList();
        List<Driver> all = List.of(engines);
        for (List<Driver> senders = takeTurns(all); !senders.isEmpty(); senders = takeTurns(all)) {
            // An idle engine polls hundreds of rings in vain, so those that are moving go on alone for as long as they
            // can.
            List<Driver> busy = Stream.concat(senders.stream(), takeTurns(all).stream())
                    .distinct()
                    .toList();
            while (!takeTurns(busy).isEmpty()) {
                // A ring holds little, so a tensor takes many turns.
            }
        }
        assertThat(calls).allMatch(call -> call.hasEnded() && call.await() != null);
        return IntStream.range(0, engines.length)
                .map(rank -> (int) (engines[rank].messagesSent() - before[rank]))
                .max()
                .orElseThrow();
    }

    /** Advances each engine once, in a random order, and returns those that have moved. */
    private List<Driver> takeTurns(List<Driver> some) {
        List<Driver> turns = new ArrayList<>(some);
        Collections.shuffle(turns, random);
        turns.removeIf(engine -> !engine.advance());
        return turns;
    }

    private Region[] tensors(int count, IntFunction<IntUnaryOperator> values) {
        Region[] made = new Region[engines.length];
        for (int rank = 0; rank < made.length; rank++) {
            made[rank] = tensor(IntStream.range(0, count).map(values.apply(rank)));
        }
        return made;
    }

    private Region tensor(IntStream values) {
        int[] elements = values.toArray();
        Region made = Region.allocate(INT32, new long[] {elements.length});
        made.export(true).copyFrom(MemorySegment.ofArray(elements));
        tensors.add(made);
        return made;
    }

    private static void check(Region[] results, IntFunction<IntUnaryOperator> expected) {
        for (int rank = 0; rank < results.length; rank++) {
            int[] actual = results[rank].export(false).toArray(JAVA_INT_UNALIGNED);
            assertThat(Arrays.mismatch(
                            actual,
                            IntStream.range(0, actual.length)
                                    .map(expected.apply(rank))
                                    .toArray()))
                    .as("first wrong element on rank %d", rank)
                    .isEqualTo(-1);
        }
    }
}
