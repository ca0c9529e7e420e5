package io.rankwire.internal.simulator;

import static io.rankwire.internal.simulator.FuzzedWorld.BUDGET_BYTES;
import static io.rankwire.internal.simulator.FuzzedWorld.FORGER;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Frame;
import io.rankwire.internal.diagnose.RandomMessages;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.PointToPoint;
import io.rankwire.internal.p2p.Receive;
import io.rankwire.internal.progress.SleepingWait;
import io.rankwire.internal.simulator.FuzzedWorld.Forged;
import io.rankwire.internal.simulator.FuzzedWorld.Wire;
import io.rankwire.internal.type.Datatype;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Whatever a peer sends, the worst that happens is that this one peer is dropped. */
class FrameFuzzTest {
    private static final int SEEDS = Integer.getInteger("rankwire.fuzz.seeds", 1_000);
    private static final int FRAMES = 40;
    private static final long MAX_ALLOCATION_BYTES = 16 << 20;
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    @ParameterizedTest
    @EnumSource
    void randomFramesCostAtMostTheirSender(Wire wire) throws IOException {
        long accepted = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            try (FuzzedWorld world = new FuzzedWorld(wire, random)) {
                accepted += fuzz(world, random);
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError("seed " + seed + ": " + e.getMessage(), e);
            }
        }
        assertThat(accepted).as("frames that got past the checks").isBetween(2L * SEEDS, FRAMES / 2L * SEEDS);
    }

    private static int fuzz(FuzzedWorld world, SplittableRandom random) throws IOException {
        boolean garbles = random.nextInt(4) == 0;
        List<Operation> operations = postOperations(world, random, !garbles);
        var _ = new SleepingWait(operations, true);
        FrameForger forger = new FrameForger(random);
        int frames = 0;
        for (; frames < FRAMES && !world.hasDroppedForger(); frames++) {
            long allocated = THREADS.getCurrentThreadAllocatedBytes();
            if (garbles && random.nextInt(4) == 0) {
                world.wire.garble(random);
            }
            world.forge(forger.next());
            if (world.engine.abortCause() != null) {
                throw new AssertionError("the engine broke down", world.engine.abortCause());
            }
            assertThat(THREADS.getCurrentThreadAllocatedBytes() - allocated).isLessThan(MAX_ALLOCATION_BYTES);
            assertThat(world.engine.heldBytes()).isBetween(0L, BUDGET_BYTES + BUDGET_BYTES / 16);
        }
        if (world.hasDroppedForger()) {
            world.outwaitStragglers();
            assertThat(operations).allMatch(Operation::hasEnded);
        }
        assertThat(world.tensors).as("sent tensors, and the bytes around all").allMatch(SimTensor::isIntact);
        assertThat(world.carriesMessages()).isTrue();
        return frames - 1;
    }

    private static List<Operation> postOperations(FuzzedWorld world, SplittableRandom random, boolean receivesNew) {
        PointToPoint calls = world.engine.calls();
        List<Operation> operations = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            operations.add(
                    calls.startSend(world.allocate(new Layout(Datatype.UINT8, 20_000)).region, FORGER, i, false));
        }
        for (int left = random.nextInt(6); left > 0; left--) {
            if (receivesNew && random.nextBoolean()) {
                operations.add(calls.receiveNew(FORGER, Receive.ANY, false));
            } else {
                SimTensor into = world.allocate(new Layout(Datatype.UINT8, random.nextBoolean() ? 8 : 600));
                into.window = SimTensor.UNKNOWN;
                operations.add(world.receive(FORGER, random.nextInt(3), into));
            }
        }
        return operations;
    }

    @ParameterizedTest
    @EnumSource
    void eachMalformedFrameDropsItsSender(Wire wire) {
        malformed().forEach((name, frames) -> {
            try (FuzzedWorld world = new FuzzedWorld(wire, new SplittableRandom(0))) {
                Operation receive = world.engine.calls().receiveNew(FORGER, 0, false);
                frames.forEach(world::forge);
                assertThat(world.engine.abortCause()).as(name).isNull();
                assertThat(world.hasDroppedForger()).as(name).isTrue();
                assertThat(receive.error()).as(name).isInstanceOf(Failure.PeerLost.class);
                assertThat(receive.error()).as(name).hasMessageContaining("rank 1 sent ");
                assertThat(world.carriesMessages()).as(name).isTrue();
            }
        });
    }

    @Test
    void aVerdictForRanksThatDoNotWaitIsNotPassedOnForEver() {
        try (FuzzedWorld world = new FuzzedWorld(Wire.RING, new SplittableRandom(0))) {
            byte[] verdict = RandomMessages.verdict(List.of(0, 2), world.engine.epoch());
            world.forge(new Forged((long) Frame.DIAGNOSIS, 0, 0, MemorySegment.ofArray(verdict)));

            assertThat(world.carriesMessages()).isTrue();
        }
    }

    private static Map<String, List<Forged>> malformed() {
        long longs = Frame.head(Frame.EAGER, Datatype.INT64, new long[1], 0);
        Forged offer = new Forged(Frame.head(Frame.OFFER, Datatype.UINT8, new long[1], 0), 0, 1, 8, Channel.NO_KEY);
        return Map.ofEntries(
                entry("unknown kind", new Forged(99, 0, 0)),
                entry("unknown dtype", new Forged(Frame.EAGER | 200 << 8, 0, 0)),
                entry("negative tag", new Forged(Frame.head(Frame.EAGER, -1), 0, 0)),
                entry("part of an element", new Forged(longs, 0, 0, bytes(3))),
                entry("negative dimension", new Forged(Frame.SHAPE, 0, 0, 2, -1)),
                entry("too many dimensions", new Forged(Frame.SHAPE, 0, 0, new long[65])),
                entry("size unlike the shape", new Forged(longs | Frame.SHAPED, 0, 0, 1)),
                entry(
                        "empty shape that overflows in its dtype",
                        new Forged(Frame.SHAPE, 0, 0, 0, 1L << 62),
                        new Forged(longs | Frame.SHAPED, 0, 0)),
                entry("offer out of turn", new Forged(offer.head(), 0, 2, offer.payload())),
                entry("offer of a negative size", new Forged(offer.head(), 0, 1, -8, Channel.NO_KEY)),
                entry(
                        "slot outside the heap",
                        new Forged(offer.head() | 1L << Frame.PROTOCOL_SHIFT, 0, 1, 8, 1L << 40)),
                entry("bytes not asked for", new Forged(null, 0, 1, bytes(8))),
                entry("more bytes than offered", offer, new Forged(null, 0, 1, bytes(9))),
                entry("fewer bytes than offered", offer, new Forged(Frame.END, 0, 1)),
                entry("step of nothing", new Forged(Frame.STEP, 0, 1)),
                entry("step of a stream", offer, new Forged(Frame.STEP, 0, 1)),
                entry("acceptance of nothing", new Forged(Frame.ACCEPT, Channel.NO_KEY, 1)),
                entry("answer to nothing", new Forged(Frame.ANSWER, 0, 1)),
                entry("a recall of more credit than was given", new Forged(Frame.CREDIT, 0, -BUDGET_BYTES)),
                entry("credit that was never spent", new Forged(Frame.CREDIT, 0, 1)),
                entry("loss of an unknown rank", new Forged(Frame.head(Frame.REVOKE, 3), 0, 1)),
                entry("empty diagnosis", new Forged(Frame.DIAGNOSIS, 0, 0)));
    }

    private static Map.Entry<String, List<Forged>> entry(String name, Forged... frames) {
        return Map.entry(name, List.of(frames));
    }

    private static MemorySegment bytes(int length) {
        return MemorySegment.ofArray(new byte[length]);
    }
}
