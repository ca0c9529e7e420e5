package io.rankwire.internal.transport;

import io.rankwire.internal.memory.Bytes;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/** The reading end of a {@link Ring}. */
final class RingReader {
    private static final int MAX_WORK = 64;
    private static final int WORK_PER_BYTE_SHIFT = 12;

    private final MemorySegment memory;
    private final ByteBuffer words;
    private final int cells;
    private final int dataBytes;
    private final long firstData;
    private final int lengthLimit;

    private long cellsRead;
    private long dataRead;

    RingReader(Ring ring, MemorySegment memory) {
        this.memory = memory;
        this.words = Ring.words(memory);
        this.cells = ring.cells();
        this.dataBytes = ring.dataBytes();
        this.firstData = ring.firstData();
        this.lengthLimit = Math.max(ring.payloadLimit(), ring.bulkLimit());
    }

    boolean hasFrame() {
        int stamp = words.getInt(cell());
        VarHandle.acquireFence();
        return stamp == (int) (cellsRead + 1);
    }

    private int cell() {
        return Ring.FIRST_CELL + ((int) cellsRead & (cells - 1)) * Ring.LINE_BYTES;
    }

    /** Reads at least one frame, which must be there. Returns the work done: one per frame, and one per 4 KiB. */
    int read(Link.Receiver receiver) {
        int work = 0;
        do {
            work += 1 + (readFrame(receiver) >> WORK_PER_BYTE_SHIFT);
        } while (work < MAX_WORK && hasFrame());
        return work;
    }

    private int readFrame(Link.Receiver receiver) {
        int cell = cell();
        int word = words.getInt(cell + Ring.LENGTH);
        int length = word & ~Ring.BULK;
        if (length > lengthLimit) {
            throw new ProtocolViolation("a frame of " + length + " bytes, over the limit of " + lengthLimit);
        }
        long value = words.getLong(cell + Ring.VALUE);
        if (word < 0) {
            receiver.onBulk(value, memory, payload(length), length);
        } else {
            receiver.onFrame(
                    words.getLong(cell + Ring.HEAD),
                    words.getLong(cell + Ring.CONTEXT),
                    value,
                    memory,
                    payload(length),
                    length);
        }
        pass(length);
        return length;
    }

    /** Compares the next frame, which must be there. */
    boolean isNext(long head, long context, long value, int length) {
        int cell = cell();
        return words.getLong(cell + Ring.HEAD) == head
                && words.getLong(cell + Ring.CONTEXT) == context
                && words.getLong(cell + Ring.VALUE) == value
                && words.getInt(cell + Ring.LENGTH) == length;
    }

    /** Reads the next frame by copying its payload. Returns the work as {@link #read} would, counting a frame behind it. */
    int take(MemorySegment target, long offset, int length) {
        Bytes.copy(memory, payload(length), target, offset, length);
        pass(length);
        return (hasFrame() ? 2 : 1) + (length >> WORK_PER_BYTE_SHIFT);
    }

    private long payload(int length) {
        return length <= Ring.INLINE_BYTES
                ? (long) cell() + Ring.INLINE
                : firstData + (Ring.dataStart(dataRead, length, dataBytes) & (dataBytes - 1));
    }

    /** Gives the next frame's room back to the writer. */
    private void pass(int length) {
        VarHandle.releaseFence();
        if (length > Ring.INLINE_BYTES) {
            dataRead = Ring.dataEnd(Ring.dataStart(dataRead, length, dataBytes), length);
            words.putLong(Ring.DATA_READ, dataRead);
        }
        words.putLong(Ring.CELLS_READ, ++cellsRead);
    }

    void declare(int sleepState) {
        words.putInt(Ring.SLEEP, sleepState);
        VarHandle.fullFence();
    }
}
