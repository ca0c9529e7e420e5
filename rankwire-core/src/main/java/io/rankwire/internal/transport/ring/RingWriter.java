package io.rankwire.internal.transport.ring;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.Words;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** The writing end of a {@link Ring}. */
final class RingWriter {
    private final MemorySegment memory;
    private final Words words;
    private final int cells;
    private final int dataBytes;
    private final long firstData;

    private long cellsWritten;
    private long dataWritten;
    private long cellsRead;
    private long dataRead;

    RingWriter(Ring ring, MemorySegment memory) {
        this.memory = memory;
        this.words = ring.words(memory);
        this.cells = ring.cells();
        this.dataBytes = ring.dataBytes();
        this.firstData = ring.firstData();
    }

    boolean write(int flag, long head, long context, long value, MemorySegment payload, long offset, int length) {
        if (cellsWritten - cellsRead >= cells) {
            cellsRead = words.get(Ring.CELLS_READ);
            VarHandle.acquireFence();
            if (cellsWritten - cellsRead >= cells) {
                return false;
            }
        }
        int cell = Ring.cell(cellsWritten, cells);
        if (length <= Ring.INLINE_BYTES) {
            Bytes.copy(payload, offset, memory, cell + Ring.INLINE, length);
        } else if (!writeData(payload, offset, length)) {
            return false;
        }
        words.set(cell + Ring.HEAD, head);
        words.set(cell + Ring.CONTEXT, context);
        words.set(cell + Ring.VALUE, value);
        VarHandle.releaseFence();
        words.set(cell, (long) (length | flag) << Integer.SIZE | Integer.toUnsignedLong((int) ++cellsWritten));
        return true;
    }

    private boolean writeData(MemorySegment payload, long offset, int length) {
        long start = Ring.dataStart(dataWritten, length, dataBytes);
        long end = Ring.dataEnd(start, length);
        if (end - dataRead > dataBytes) {
            dataRead = words.get(Ring.DATA_READ);
            VarHandle.acquireFence();
            if (end - dataRead > dataBytes) {
                return false;
            }
        }
        Bytes.copy(payload, offset, memory, firstData + (start & (dataBytes - 1)), length);
        dataWritten = end;
        return true;
    }

    /** Returns true, once, if the reader sleeps at least as deeply as the given state. */
    boolean takeSleeper(int state) {
        if (words.get(Ring.SLEEP) < state) {
            return false;
        }
        // This may overwrite a later declaration, but the caller rings after it, so that sleep ends too.
        words.set(Ring.SLEEP, Ring.AWAKE);
        return true;
    }
}
