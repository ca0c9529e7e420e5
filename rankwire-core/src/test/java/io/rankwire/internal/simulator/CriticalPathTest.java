package io.rankwire.internal.simulator;

import static io.rankwire.internal.type.Datatype.INT32;
import static io.rankwire.internal.type.Operator.SUM;

import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.algorithm.Algorithms;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import io.rankwire.internal.simulator.TimedNetwork.Unit;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The steps and the bytes on each collective's critical path, on hosts of 8 ranks, beside their lower bounds. It prints a table. */
class CriticalPathTest {
    private static final int RANKS_PER_HOST = 8;
    private static final long BYTES = 1 << 20;
    /** A broadcast is a pipeline through the hosts, which only a long one fills. */
    private static final long BROADCAST_BYTES = 64 << 20;

    private static final int GRAINS = 200;

    /** Starts one rank's call. A size is that of the largest tensor. */
    private interface Starter {
        Collective start(Algorithms algorithms, boolean isRoot, long bytes);
    }

    /** No value matters, so all ranks use the same memory. */
    private final Arena arena = Arena.ofShared();

    private final MemorySegment inputs = arena.allocate(BROADCAST_BYTES);
    private final MemorySegment outputs = arena.allocate(BYTES);
    private final SoftAssertions softly = new SoftAssertions();
    private TimedNetwork network;
    private Algorithms[] algorithms;
    private long agreementBytes;

    static IntStream sizes() {
        return Arrays.stream(System.getProperty("rankwire.sim.ranks", "16,64").split(","))
                .mapToInt(size -> Integer.parseInt(size.strip()));
    }

    @ParameterizedTest
    @MethodSource("sizes")
    @Tag("slow")
    void noCollectiveMovesMoreThanTwiceItsBound(int ranks) {
        network = new TimedNetwork(ranks, RANKS_PER_HOST);
        algorithms = Arrays.stream(network.engines)
                .map(engine -> new Algorithms(engine.world()))
                .toArray(Algorithms[]::new);
        // The share of a tensor that belongs to other hosts.
        double remote = 1 - (double) RANKS_PER_HOST / ranks;
        // A smaller tensor is not shared out among all the ranks, as that would cost more in messages.
        long reduced = Math.max(BYTES, ranks * (4L << 10));
        long element = Integer.BYTES;
        long elementEach = element * ranks;

        Starter barrier = (own, _, _) -> own.barrier(false);
        softly.assertThat(time(Unit.STEPS, 0, barrier)).isEqualTo(leastSteps());
        agreementBytes = time(Unit.BYTES, 0, barrier);
        System.out.printf(
                Locale.ROOT, "%5d ranks: the agreement, and so a barrier, takes %d bytes%n", ranks, agreementBytes);

        check("broadcast", element, BROADCAST_BYTES, 1, (own, _, bytes) -> own.broadcast(in(bytes), 0, false));
        check("reduce", element, reduced, 1, (own, _, bytes) -> own.reduce(in(bytes), SUM, 0, false));
        check("allReduce", element, reduced, 2 * remote, (own, _, bytes) -> own.allReduce(in(bytes), SUM, false));

        check(
                "reduceScatter",
                elementEach,
                BYTES,
                remote,
                (own, _, bytes) -> own.reduceScatter(out(bytes / ranks), in(bytes), null, SUM, false));
        check(
                "allGather",
                elementEach,
                BYTES,
                remote,
                (own, _, bytes) -> own.allGather(out(bytes), in(bytes / ranks), null, false));
        check(
                "gather",
                elementEach,
                BYTES,
                remote,
                (own, isRoot, bytes) ->
                        own.gather(isRoot ? out(bytes) : null, in(bytes / ranks), false, null, 0, false));
        check(
                "scatter",
                elementEach,
                BYTES,
                remote,
                (own, isRoot, bytes) ->
                        own.scatter(out(bytes / ranks), isRoot ? in(bytes) : null, false, null, 0, false));
        check(
                "allToAll",
                elementEach,
                BYTES,
                RANKS_PER_HOST * remote,
                (own, _, bytes) -> own.allToAll(out(bytes), in(bytes), null, null, false));

        softly.assertAll();
    }

    /** Counts the steps of a small call and the bytes that a large one adds to its agreement, whose bound is a multiple of its size. */
    private void check(String name, long smallBytes, long bytes, double bound, Starter starter) {
        long steps = time(Unit.STEPS, smallBytes, starter);
        double ratio = (time(Unit.BYTES, bytes, starter) - agreementBytes) / (bound * bytes);
        System.out.printf(
                Locale.ROOT,
                "%5d ranks %-14s %5d steps (at least %d), %.2f times the least bytes%n",
                algorithms.length,
                name,
                steps,
                leastSteps(),
                ratio);
        softly.assertThat(steps).as("steps of %s", name).isGreaterThanOrEqualTo(leastSteps());
        softly.assertThat(ratio).as("bytes of %s over their bound", name).isBetween(0.9, 2.0);
    }

    private int leastSteps() {
        return Integer.SIZE - Integer.numberOfLeadingZeros(algorithms.length - 1);
    }

    private long time(Unit unit, long bytes, Starter starter) {
        long grain = unit == Unit.BYTES ? bytes / GRAINS : algorithms.length / GRAINS * 4L;
        return network.time(unit, grain, rank -> starter.start(algorithms[rank], rank == 0, bytes));
    }

    private Region in(long bytes) {
        return region(inputs, bytes);
    }

    private Region out(long bytes) {
        return region(outputs, bytes);
    }

    private static Region region(MemorySegment memory, long bytes) {
        Storage unaliased = Storage.own(Block.wrap(memory.asSlice(0, bytes)));
        return new Region(unaliased, 0, bytes, INT32, new long[] {bytes / Integer.BYTES});
    }

    @AfterEach
    void stop() {
        Arrays.stream(network.engines)
                .forEach(engine -> engine.abort(new IllegalStateException("the simulation is over")));
        arena.close();
    }
}
