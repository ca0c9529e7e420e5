package io.rankwire.internal.transport.ring;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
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

    private int cell = Ring.FIRST_CELL;
    private long cellsRead;
    private long dataRead;

    RingReader(Ring ring, MemorySegment memory) {
        this.memory = memory;
        this.words = ring.words(memory);
        this.cells = ring.cells();
        this.dataBytes = ring.dataBytes();
        this.firstData = ring.firstData();
        this.lengthLimit = ring.payloadLimit();
    }

    boolean hasFrame() {
        int stamp = (int) words.getLong(cell);
        VarHandle.acquireFence();
        return stamp == (int) cellsRead + 1;
    }

    private int lengthWord() {
        return (int) (words.getLong(cell) >> Integer.SIZE);
    }

    /** Reads some of the frames that are there. Returns the work done: one per frame, and one per 4 KiB. */
    int read(Endpoint.Receiver receiver) {
        int work = 0;
        while (work < MAX_WORK && hasFrame()) {
            work += 1 + (readFrame(receiver) >> WORK_PER_BYTE_SHIFT);
        }
        return work;
    }

    @NotInlined
    private int readFrame(Endpoint.Receiver receiver) {
        int word = lengthWord();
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

    private long payload(int length) {
        return length <= Ring.INLINE_BYTES
                ? (long) cell + Ring.INLINE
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
        cell = Ring.cell(cellsRead, cells);
    }

    void declare(int sleepState) {
        words.putLong(Ring.SLEEP, sleepState);
        VarHandle.fullFence();
    }
}
