package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.internal.os.OutOfLine;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Bytes that lie in equal rows at a stride, from an offset on. Contiguous ones are one endless row. */
public record Rows(MemorySegment memory, long offset, long rowBytes, long stride) {
    /** A shorter row wastes much of each cache line that another core fetches, and is quicker to pack. */
    public static final long MIN_ROW_BYTES = 512;

    public static final long ENDLESS = Long.MAX_VALUE;

    @SuppressWarnings("FieldCanBeFinal")
    private static MethodHandle copier =
            OutOfLine.find(MethodHandles.lookup(), "copyByRows", Rows.class, Rows.class, long.class, long.class);

    public static Rows contiguous(MemorySegment memory, long offset) {
        return new Rows(memory, offset, ENDLESS, ENDLESS);
    }

    public boolean isContiguous() {
        return rowBytes == ENDLESS;
    }

    /** Returns whether this many bytes of it lie within its memory. The numbers may be any that a peer has named. */
    public boolean holds(long bytes) {
        if (offset < 0 || rowBytes < MIN_ROW_BYTES || stride < rowBytes) {
            return false;
        }
        long earlierRows = (bytes - 1) / rowBytes;
        long room = memory.byteSize() - offset - (bytes - earlierRows * rowBytes);
        return room >= 0 && earlierRows <= room / stride;
    }

    /** Copies the bytes from a position on to the same position of the target. */
    public void copyTo(Rows target, long position, long bytes) {
        if (isContiguous() && target.isContiguous()) {
            Bytes.copy(memory, offset + position, target.memory, target.offset + position, bytes);
            return;
        }
        try {
            copier.invokeExact(this, target, position, position + bytes);
        } catch (Throwable e) {
            throw OutOfLine.rethrow(e);
        }
    }

    @SuppressWarnings("UnusedMethod")
    private static void copyByRows(Rows from, Rows to, long start, long end) {
        for (long position = start; position < end; ) {
            long length = Math.min(end - position, Math.min(from.restOfRow(position), to.restOfRow(position)));
            MemorySegment.copy(
                    from.memory,
                    JAVA_BYTE,
                    from.offsetOf(position),
                    to.memory,
                    JAVA_BYTE,
                    to.offsetOf(position),
                    length);
            position += length;
        }
    }

    private long restOfRow(long position) {
        return rowBytes - position % rowBytes;
    }

    private long offsetOf(long position) {
        return offset + position / rowBytes * stride + position % rowBytes;
    }
}
