package io.rankwire.internal.simulator;

import io.rankwire.internal.channel.Frame;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.protocol.CopySlot;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** A world of three on one thread. Ranks 0 and 2 are engines, and the test writes rank 1's frames to rank 0 itself. */
final class FuzzedWorld implements AutoCloseable {
    static final int FORGER = 1;
    static final long BUDGET_BYTES = 256 << 10;
    static final int HEAP_BYTES = 32 << 10;

    private static final int MAX_PASSES = 10_000;

    enum Wire {
        RING,
        RING_WITH_HEAP,
        TCP
    }

    /** A frame or, if the head is null, bulk bytes. */
    record Forged(Long head, long context, long value, MemorySegment payload) {
        Forged(long head, long context, long value, long... words) {
            this(head, context, value, MemorySegment.ofArray(new byte[words.length * Long.BYTES]));
            MemorySegment.copy(words, 0, payload, Frame.LONG, 0, words.length);
        }
    }

    final Driver engine;
    final Cable wire;
    final List<SimTensor> tensors = new ArrayList<>();

    private final Driver bystander;
    private final SplittableRandom random;
    private final List<Cable> cables = new ArrayList<>();
    private long nowNanos;

    FuzzedWorld(Wire kind, SplittableRandom random) {
        this.random = random;
        // Rank 1's heap is its own, as in another process, so the offsets that it names harm nobody else.
        MemorySegment peerHeap = Arena.ofAuto().allocate(HEAP_BYTES, CopySlot.BYTES);
        if (kind == Wire.RING_WITH_HEAP) {
            FrameForger.forgeSlots(peerHeap, random);
        }
        wire = keep(
                kind == Wire.TCP
                        ? Cable.socket(4096, 1 << 15, random, () -> {})
                        : Cable.rings(8192, kind == Wire.RING ? null : peerHeap));
        Cable between = keep(Cable.rings(8192, null));
        engine = start(0, keep(Cable.loop(2048, null)).near(), wire.near(), between.near());
        bystander = start(
                2,
                between.far(),
                keep(Cable.rings(2048, null)).near(),
                keep(Cable.loop(2048, null)).near());
    }

    private Cable keep(Cable cable) {
        cables.add(cable);
        return cable;
    }

    private Driver start(int rank, Endpoint... links) {
        return new Driver(rank, new Limits(Long.MAX_VALUE, Long.MAX_VALUE, BUDGET_BYTES, true), () -> nowNanos, links);
    }

    SimTensor allocate(Layout layout) {
        tensors.add(new SimTensor(layout, random));
        return tensors.getLast();
    }

    Operation receive(int source, int tag, SimTensor into) {
        return engine.calls().startReceive(into.region, source, tag, false);
    }

    /** Writes a frame, and lets rank 0 deal with it. */
    void forge(Forged frame) {
        MemorySegment payload = frame.payload();
        if (frame.head() == null) {
            wire.far().sendBulk(frame.value(), payload, 0, payload.byteSize());
        } else {
            wire.far().send(frame.head(), frame.context(), frame.value(), payload, 0, (int) payload.byteSize());
        }
        while (!wire.far().flush() && !hasDroppedForger() && advance()) {
            // A short write has left some of the frame behind.
        }
        settle();
    }

    void settle() {
        nowNanos += ProgressEngine.TICK_NANOS;
        for (int passes = 0; advance(); passes++) {
            if (passes > MAX_PASSES) {
                throw new AssertionError("the engines never come to rest");
            }
        }
    }

    /** A slot may say that the forger is still writing a chunk, and a receive gives it a moment for that. */
    void outwaitStragglers() {
        nowNanos += CopySlot.STRAGGLER_NANOS;
        settle();
    }

    private boolean advance() {
        boolean worked = false;
        for (Driver each : List.of(engine, bystander)) {
            worked |= each.tickAndAdvance();
        }
        return wire.far().poll(new Deaf()) > 0 || worked;
    }

    boolean hasDroppedForger() {
        return engine.hasDropped(FORGER);
    }

    /** Returns whether a message from rank 2 still reaches rank 0 whole. */
    boolean carriesMessages() {
        Layout layout = new Layout(Datatype.INT32, 1000);
        SimTensor sent = allocate(layout);
        SimTensor received = allocate(layout);
        bystander.calls().startSend(sent.region, 0, 0, false);
        Operation receive = receive(2, 0, received);
        settle();
        received.window = sent.window;
        return receive.hasEnded() && receive.error() == null && received.isIntact();
    }

    @Override
    public void close() {
        engine.abort(new IllegalStateException("the test is over"));
        bystander.abort(new IllegalStateException("the test is over"));
        wire.far().close();
        tensors.forEach(SimTensor::free);
        cables.forEach(Cable::close);
    }

    private static final class Deaf implements Endpoint.Receiver {
        @Override
        public void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length) {}

        @Override
        public void onBulk(long transfer, MemorySegment buffer, long offset, int length) {}

        @Override
        public ByteBuffer bulkTarget(long transfer, int length) {
            return null;
        }

        @Override
        public void onBulkPlaced(long transfer, int length) {}
    }
}
