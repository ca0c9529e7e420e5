package io.rankwire.internal.transport;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.transport.ring.Doorbell;
import io.rankwire.internal.transport.ring.Ring;
import io.rankwire.internal.transport.ring.RingEndpoint;
import io.rankwire.internal.transport.tcp.Pipe;
import io.rankwire.internal.transport.tcp.PipeEndpoint;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Two ends of a link for tests on one thread: the real transport code, over memory so small that it is often full. */
public final class Cable implements AutoCloseable {
    /** A ring's counters and its first eight cells. */
    private static final int GARBLED_RING_BYTES = 768;

    private final List<Block> rings = new ArrayList<>();
    private final List<Pipe> pipes = new ArrayList<>();
    private Endpoint near;
    private Endpoint far;
    private boolean cut;

    private Cable() {}

    /** Returns a ring whose writer is also its reader. */
    public static Cable loop(int dataBytes, MemorySegment heap) {
        Cable cable = new Cable();
        Ring ring = new Ring(dataBytes);
        MemorySegment memory = cable.allocate(ring);
        cable.near = new RingEndpoint("self", ring, memory, memory, cable.new Bell(), heap);
        cable.far = cable.near;
        return cable;
    }

    /** Returns a pair of rings. Without a heap, large payloads are streamed through them. */
    public static Cable rings(int dataBytes, MemorySegment heap) {
        Cable cable = new Cable();
        Ring ring = new Ring(dataBytes);
        MemorySegment toNear = cable.allocate(ring);
        MemorySegment toFar = cable.allocate(ring);
        cable.near = new RingEndpoint("shm", ring, toFar, toNear, cable.new Bell(), heap);
        cable.far = new RingEndpoint("shm", ring, toNear, toFar, cable.new Bell(), heap);
        return cable;
    }

    /** Returns a socket that holds {@code kernelBytes} each way, and reports each write that moves a byte. */
    public static Cable socket(int bufferBytes, int kernelBytes, SplittableRandom random, Runnable onWrite) {
        Cable cable = new Cable();
        Pipe toNear = new Pipe(kernelBytes, random, onWrite);
        Pipe toFar = new Pipe(kernelBytes, random, onWrite);
        cable.pipes.addAll(List.of(toNear, toFar));
        cable.near = new PipeEndpoint(toFar, toNear, bufferBytes, cable::cut);
        cable.far = new PipeEndpoint(toNear, toFar, bufferBytes, cable::cut);
        return cable;
    }

    private MemorySegment allocate(Ring ring) {
        rings.add(Allocator.allocateZeros(ring.byteSize()));
        return rings.getLast().memory();
    }

    public Endpoint near() {
        return near;
    }

    public Endpoint far() {
        return far;
    }

    /** Ends the connection as the death of a process does: what was written can still be read. */
    public void cut() {
        cut = true;
        pipes.forEach(Pipe::close);
    }

    public boolean isCut() {
        return cut;
    }

    /** Puts bytes that no writer would produce in the way of the near end's parser. */
    public void garble(SplittableRandom random) throws IOException {
        if (pipes.isEmpty()) {
            MemorySegment ring = rings.getFirst().memory();
            for (int i = 0; i < 8; i++) {
                long at = random.nextLong(GARBLED_RING_BYTES);
                ring.set(ValueLayout.JAVA_BYTE, at, (byte) random.nextInt());
            }
        } else if (!cut) {
            byte[] noise = new byte[1 + random.nextInt(64)];
            for (int i = 0; i < noise.length; i++) {
                noise[i] = (byte) (random.nextBoolean() ? 0 : random.nextInt());
            }
            pipes.getFirst().write(ByteBuffer.wrap(noise));
        }
    }

    @Override
    public void close() {
        rings.forEach(Block::free);
    }

    private final class Bell implements Doorbell {
        @Override
        public void ring() {}

        @Override
        public boolean hasPeerGone() {
            return cut;
        }

        @Override
        public void close() {
            cut();
        }
    }
}
