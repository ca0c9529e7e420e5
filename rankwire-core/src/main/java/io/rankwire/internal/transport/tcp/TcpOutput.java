package io.rankwire.internal.transport.tcp;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.MemorySegment;
import java.nio.channels.GatheringByteChannel;

/** Writes {@link TcpFrame}s. */
final class TcpOutput extends SocketOutput {
    /** Whether the channel may be given a tensor's native memory, which can vanish during the call. */
    private final boolean inPlace;

    /** Bulk bytes that a header in the buffer, or already written, has promised. */
    private int owed;

    private boolean padding;

    TcpOutput(GatheringByteChannel channel, boolean inPlace, int capacity) {
        super(channel, capacity);
        this.inPlace = inPlace;
    }

    boolean send(int flag, long head, long context, long value, MemorySegment payload, long offset, int length) {
        if (!hasRoomFor(length)) {
            return false;
        }
        Bytes.copy(payload, offset, buffer, end + TcpFrame.HEADER_BYTES, length);
        putHeader(length | flag, head, context, value);
        end += length;
        return true;
    }

    boolean pack(long head, long context, Endpoint.Packer payload, int length) {
        if (!hasRoomFor(length)) {
            return false;
        }
        payload.packInto(buffer, end + TcpFrame.HEADER_BYTES, length);
        putHeader(length, head, context, 0);
        end += length;
        return true;
    }

    private boolean hasRoomFor(int length) {
        return owed == 0 && makeRoom(TcpFrame.HEADER_BYTES + length);
    }

    private void putHeader(int length, long head, long context, long value) {
        words.putLong(end, Integer.toUnsignedLong(length));
        words.putLong(end + TcpFrame.HEAD, head);
        words.putLong(end + TcpFrame.CONTEXT, context);
        words.putLong(end + TcpFrame.VALUE, value);
        end += TcpFrame.HEADER_BYTES;
    }

    long sendBulk(long transfer, MemorySegment source, long offset, long remaining) {
        if (padding || broken) {
            return 0;
        }
        if (owed == 0) {
            if (!inPlace || !source.isNative()) {
                int length = (int) Math.min(remaining, capacity - TcpFrame.HEADER_BYTES);
                return send(TcpFrame.BULK, 0, 0, transfer, source, offset, length) ? length : 0;
            }
            if (!makeRoom(TcpFrame.HEADER_BYTES)) {
                return 0;
            }
            owed = (int) Math.min(remaining, TcpFrame.MAX_BULK_BYTES);
            putHeader(owed | TcpFrame.BULK, 0, 0, transfer);
        }
        int taken = writeThrough(source, offset, owed);
        owed -= taken;
        return taken;
    }

    boolean isMidBulk() {
        return owed > 0 && !padding;
    }

    void abandonBulk() {
        dropSource();
        padding = owed > 0;
    }

    @Override
    public boolean flush() {
        if (padding) {
            int zeros = Math.min(owed, capacity - end);
            buffer.asSlice(end, zeros).fill((byte) 0);
            end += zeros;
            owed -= zeros;
            padding = owed > 0;
        }
        return super.flush() && !padding;
    }

    @Override
    public boolean hasBacklog() {
        return super.hasBacklog() || owed > 0;
    }
}
