package io.rankwire.internal.transport.ring;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * Two real endpoints over rings of four cells. Frames go one way and are numbered from 1. Each word and byte of a frame
 * holds its number, so a stale or a torn one shows.
 */
final class RingPair implements Endpoint.Receiver {
    static final int CELLS = 4;
    static final int LONGEST = 512;

    private static final Ring RING = new Ring(CELLS * LONGEST);
    private static final MemorySegment PAYLOADS = Arena.global().allocate((CELLS + 2) * LONGEST);

    static {
        for (int number = 1; number <= CELLS + 1; number++) {
            PAYLOADS.asSlice(number * LONGEST, LONGEST).fill((byte) number);
        }
    }

    private final Block forth = Allocator.allocateZeros(RING.byteSize());
    private final Block back = Allocator.allocateZeros(RING.byteSize());

    final Bell wakesReader = new Bell();
    final Bell wakesWriter = new Bell();
    final Endpoint writer = new RingEndpoint("shm", RING, forth.memory(), back.memory(), wakesReader, null);
    final Endpoint reader = new RingEndpoint("shm", RING, back.memory(), forth.memory(), wakesWriter, null);

    int received;
    int damaged;

    boolean send(int number, int length) {
        return writer.send(number, number, number, PAYLOADS, number * LONGEST, length);
    }

    RingPair filled() {
        for (int number = 1; number <= CELLS; number++) {
            send(number, LONGEST);
        }
        return this;
    }

    /** Returns whether any frame was there. */
    boolean poll() {
        return reader.poll(this) > 0;
    }

    void free() {
        forth.free();
        back.free();
    }

    @Override
    public void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        int number = ++received;
        boolean whole = head == number
                && context == number
                && value == number
                && buffer.get(JAVA_BYTE, offset) == number
                && buffer.get(JAVA_BYTE, offset + length - 1) == number;
        damaged += whole ? 0 : 1;
    }

    @Override
    public void onBulk(long transfer, MemorySegment buffer, long offset, int length) {
        damaged++;
    }

    @Override
    public ByteBuffer bulkTarget(long transfer, int length) {
        return null;
    }

    @Override
    public void onBulkPlaced(long transfer, int length) {
        damaged++;
    }

    static final class Bell implements Doorbell {
        /** Plain, since a volatile store would add the very fence that is being tested. */
        boolean rung;

        @Override
        public void ring() {
            rung = true;
        }

        @Override
        public boolean hasPeerGone() {
            return false;
        }

        @Override
        public void close() {}
    }
}
