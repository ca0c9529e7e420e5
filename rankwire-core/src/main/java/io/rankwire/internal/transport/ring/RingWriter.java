package io.rankwire.internal.transport.ring;

import io.rankwire.internal.memory.Bytes;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/** The writing end of a {@link Ring}. */
final class RingWriter {
    private final MemorySegment memory;
    private final ByteBuffer words;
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
            cellsRead = words.getLong(Ring.CELLS_READ);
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
        words.putLong(cell + Ring.HEAD, head);
        words.putLong(cell + Ring.CONTEXT, context);
        words.putLong(cell + Ring.VALUE, value);
        VarHandle.releaseFence();
        words.putLong(cell, (long) (length | flag) << Integer.SIZE | Integer.toUnsignedLong((int) ++cellsWritten));
        return true;
    }

    private boolean writeData(MemorySegment payload, long offset, int length) {
        long start = Ring.dataStart(dataWritten, length, dataBytes);
        long end = Ring.dataEnd(start, length);
        if (end - dataRead > dataBytes) {
            dataRead = words.getLong(Ring.DATA_READ);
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
        if (words.getLong(Ring.SLEEP) < state) {
            return false;
        }
        // This may overwrite a later declaration, but the caller rings after it, so that sleep ends too.
        words.putLong(Ring.SLEEP, Ring.AWAKE);
        return true;
    }
}
