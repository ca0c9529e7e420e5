package io.rankwire.internal.transport;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** The reading end of a {@link Ring}. */
final class RingReader {
    private static final int MAX_WORK = 64;
    private static final int WORK_PER_BYTE_SHIFT = 12;

    private final MemorySegment memory;
    private final int cells;
    private final int dataBytes;
    private final long firstData;
    private final int lengthLimit;

    private long cellsRead;
    private long dataRead;

    RingReader(Ring ring, MemorySegment memory) {
        this.memory = memory;
        this.cells = ring.cells();
        this.dataBytes = ring.dataBytes();
        this.firstData = ring.firstData();
        this.lengthLimit = Math.max(ring.payloadLimit(), ring.bulkLimit());
    }

    boolean hasFrame() {
        return (int) Ring.INT.getAcquire(memory, cell()) == (int) (cellsRead + 1);
    }

    private long cell() {
        return Ring.FIRST_CELL + (cellsRead & (cells - 1)) * Ring.LINE_BYTES;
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
        long cell = cell();
        int word = memory.get(JAVA_INT_UNALIGNED, cell + Ring.LENGTH);
        int length = word & ~Ring.BULK;
        long offset = cell + Ring.INLINE;
        if (length > Ring.INLINE_BYTES) {
            if (length > lengthLimit) {
                throw new ProtocolViolation("a frame of " + length + " bytes, over the limit of " + lengthLimit);
            }
            long start = Ring.dataStart(dataRead, length, dataBytes);
            dataRead = Ring.dataEnd(start, length);
            offset = firstData + (start & (dataBytes - 1));
        }
        long value = memory.get(JAVA_LONG_UNALIGNED, cell + Ring.VALUE);
        if (word < 0) {
            receiver.onBulk(value, memory, offset, length);
        } else {
            long head = memory.get(JAVA_LONG_UNALIGNED, cell + Ring.HEAD);
            receiver.onFrame(head, memory.get(JAVA_LONG_UNALIGNED, cell + Ring.CONTEXT), value, memory, offset, length);
        }
        Ring.LONG.setRelease(memory, Ring.DATA_READ, dataRead);
        Ring.LONG.setRelease(memory, Ring.CELLS_READ, ++cellsRead);
        return length;
    }

    void declare(int sleepState) {
        Ring.INT.setVolatile(memory, Ring.SLEEP, sleepState);
    }
}
