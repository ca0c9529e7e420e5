package io.rankwire.gloo.internal.wire;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.transport.tcp.SocketOutput;
import java.lang.foreign.MemorySegment;
import java.nio.channels.GatheringByteChannel;

/** Writes {@link Header}s and payloads. Nothing can pass a payload that has begun. */
final class FrameWriter extends SocketOutput {
    /** Up to this size a copy into the buffer costs less than a gathering write. */
    private static final int MAX_COPIED_BYTES = 8 << 10;

    /** Of a larger message, this much is buffered with the header. */
    private static final int LEADING_BYTES = 64;

    private long owedBytes;

    FrameWriter(GatheringByteChannel channel, int capacity) {
        super(channel, capacity);
    }

    /** Takes a frame with no payload, or returns false if it cannot now. */
    boolean write(Header header) {
        if (owedBytes > 0 || !makeRoom(Header.BYTES)) {
            return false;
        }
        put(header);
        return true;
    }

    private void put(Header header) {
        for (int at = 0; at < Header.BYTES; at += Long.BYTES) {
            words.putLong(end + at, 0);
        }
        words.putLong(end + Header.TOTAL, header.total());
        words.putLong(end + Header.OPCODE, header.opcode());
        words.putLong(end + Header.SLOT, header.slot());
        words.putLong(end + Header.LENGTH, header.length());
        end += Header.BYTES;
    }

    /**
     * Begins or continues a message, and returns how many of the available bytes it took. A header never goes without some of
     * them, so a message of which nothing has been taken can still be withdrawn.
     */
    long writeData(Header header, MemorySegment source, long offset, long available) {
        if (owedBytes > 0) {
            return writeOwed(source, offset, available);
        }
        int copied = (int) Math.min(available, header.length() <= MAX_COPIED_BYTES ? available : LEADING_BYTES);
        if (!makeRoom(Header.BYTES + copied)) {
            return 0;
        }
        // First, since it may throw.
        Bytes.copy(source, offset, buffer, end + Header.BYTES, copied);
        put(header);
        end += copied;
        owedBytes = header.length() - copied;
        return copied == available ? copied : copied + writeOwed(source, offset + copied, available - copied);
    }

    private long writeOwed(MemorySegment source, long offset, long available) {
        long taken = source.isNative() ? writeThrough(source, offset, available) : copy(source, offset, available);
        owedBytes -= taken;
        return taken;
    }

    private int copy(MemorySegment source, long offset, long available) {
        int length = makeRoom(1) ? (int) Math.min(available, capacity - end) : 0;
        Bytes.copy(source, offset, buffer, end, length);
        end += length;
        return length;
    }

    boolean isMidData() {
        return owedBytes > 0;
    }

    @Override
    public boolean hasBacklog() {
        return super.hasBacklog() || owedBytes > 0;
    }
}
