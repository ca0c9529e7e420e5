package io.rankwire.internal.transport.ring;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/** The writing end of a {@link Ring}. */
final class RingWriter {
    /** So few stores that a frame which arrives meanwhile is hardly held up. */
    private static final int PREFETCH_STEP_BYTES = 2 << 10;

    private final MemorySegment memory;
    private final ByteBuffer words;
    private final int cells;
    private final int dataBytes;
    private final long firstData;

    private long cellsWritten;
    private long dataWritten;
    private long cellsRead;
    private long dataRead;

    /** The size of the last payload in the data area, and how much of the room for another like it has been prefetched. */
    private int lastLength;

    private int prefetchedBytes;

    RingWriter(Ring ring, MemorySegment memory) {
        this.memory = memory;
        this.words = ring.words(memory);
        this.cells = ring.cells();
        this.dataBytes = ring.dataBytes();
        this.firstData = ring.firstData();
    }

    @NotInlined
    boolean write(int flag, long head, long context, long value, MemorySegment payload, long offset, int length) {
        long place = findRoom(length);
        if (place < 0) {
            return false;
        }
        Bytes.copy(payload, offset, memory, place, length);
        publish(flag, head, context, value, length);
        return true;
    }

    boolean pack(int flag, long head, long context, long value, Endpoint.Packer source, int length) {
        long place = findRoom(length);
        if (place < 0) {
            return false;
        }
        source.packInto(memory, place, length);
        publish(flag, head, context, value, length);
        return true;
    }

    /** Returns where the next frame's payload goes, or -1. The room is not taken yet, since filling it may throw. */
    private long findRoom(int length) {
        if (cellsWritten - cellsRead >= cells) {
            cellsRead = words.getLong(Ring.CELLS_READ);
            VarHandle.acquireFence();
            if (cellsWritten - cellsRead >= cells) {
                return -1;
            }
        }
        return length <= Ring.INLINE_BYTES ? Ring.cell(cellsWritten, cells) + Ring.INLINE : findDataRoom(length);
    }

    private long findDataRoom(int length) {
        long start = Ring.dataStart(dataWritten, length, dataBytes);
        long end = Ring.dataEnd(start, length);
        if (end - dataRead > dataBytes) {
            dataRead = words.getLong(Ring.DATA_READ);
            VarHandle.acquireFence();
            if (end - dataRead > dataBytes) {
                return -1;
            }
        }
        return firstData + (start & (dataBytes - 1));
    }

    private void publish(int flag, long head, long context, long value, int length) {
        if (length > Ring.INLINE_BYTES) {
            dataWritten = Ring.dataEnd(Ring.dataStart(dataWritten, length, dataBytes), length);
            lastLength = length;
            prefetchedBytes = 0;
        }
        int cell = Ring.cell(cellsWritten, cells);
        words.putLong(cell + Ring.HEAD, head);
        words.putLong(cell + Ring.CONTEXT, context);
        words.putLong(cell + Ring.VALUE, value);
        VarHandle.releaseFence();
        words.putLong(cell, (long) (length | flag) << Integer.SIZE | Integer.toUnsignedLong((int) ++cellsWritten));
    }

    boolean canPrefetch() {
        return prefetchedBytes < lastLength;
    }

    /**
     * Stores to some of the lines that the next payload will probably take. The reader's cache has had them since the last lap, and
     * getting them back can be half the time of a message. A rank that waits for an answer has that time to spare.
     */
    @NotInlined
    void prefetch() {
        int place = (int) findDataRoom(lastLength);
        if (place < 0) {
            // The reader still needs that room.
            prefetchedBytes = lastLength;
            return;
        }
        int end = Math.min(lastLength, prefetchedBytes + PREFETCH_STEP_BYTES);
        for (int at = prefetchedBytes; at < end; at += Ring.LINE_BYTES) {
            words.putLong(place + at, 0);
        }
        prefetchedBytes = end;
    }

    /** Returns true, once, if the reader sleeps at least as deeply as the given state. */
    boolean takeSleeper(int state) {
        if (words.getLong(Ring.SLEEP) < state) {
            return false;
        }
        // This may overwrite a later declaration, but the caller rings after it, so that sleep ends too.
        words.putLong(Ring.SLEEP, Ring.AWAKE);
        return true;
    }
}
