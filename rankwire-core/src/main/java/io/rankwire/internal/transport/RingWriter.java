package io.rankwire.internal.transport;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** The writing end of a {@link Ring}. */
final class RingWriter {
    private final MemorySegment memory;
    private final int cells;
    private final int dataBytes;
    private final long firstData;

    private long cellsWritten;
    private long dataWritten;
    private long cellsRead;
    private long dataRead;

    RingWriter(Ring ring, MemorySegment memory) {
        this.memory = memory;
        this.cells = ring.cells();
        this.dataBytes = ring.dataBytes();
        this.firstData = ring.firstData();
    }

    boolean write(int flag, long head, long context, long value, MemorySegment payload, long offset, int length) {
        if (cellsWritten - cellsRead >= cells) {
            cellsRead = (long) Ring.LONG.getAcquire(memory, Ring.CELLS_READ);
            if (cellsWritten - cellsRead >= cells) {
                return false;
            }
        }
        long cell = Ring.FIRST_CELL + (cellsWritten & (cells - 1)) * Ring.LINE_BYTES;
        if (length <= Ring.INLINE_BYTES) {
            MemorySegment.copy(payload, offset, memory, cell + Ring.INLINE, length);
        } else if (!writeData(payload, offset, length)) {
            return false;
        }
        memory.set(JAVA_INT_UNALIGNED, cell + Ring.LENGTH, length | flag);
        memory.set(JAVA_LONG_UNALIGNED, cell + Ring.HEAD, head);
        memory.set(JAVA_LONG_UNALIGNED, cell + Ring.CONTEXT, context);
        memory.set(JAVA_LONG_UNALIGNED, cell + Ring.VALUE, value);
        Ring.INT.setRelease(memory, cell, (int) ++cellsWritten);
        return true;
    }

    private boolean writeData(MemorySegment payload, long offset, int length) {
        long start = Ring.dataStart(dataWritten, length, dataBytes);
        long end = Ring.dataEnd(start, length);
        if (end - dataRead > dataBytes) {
            dataRead = (long) Ring.LONG.getAcquire(memory, Ring.DATA_READ);
            if (end - dataRead > dataBytes) {
                return false;
            }
        }
        MemorySegment.copy(payload, offset, memory, firstData + (start & (dataBytes - 1)), length);
        dataWritten = end;
        return true;
    }

    /** Returns true, once, if the reader sleeps at least as deeply as the given state. */
    boolean takeSleeper(int state) {
        return (int) Ring.INT.getVolatile(memory, Ring.SLEEP) >= state
                && (int) Ring.INT.getAndSet(memory, Ring.SLEEP, Ring.AWAKE) != Ring.AWAKE;
    }
}
