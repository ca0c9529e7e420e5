package io.rankwire.internal.transport;

import io.rankwire.internal.memory.Allocator;
import io.rankwire.internal.memory.Block;
import io.rankwire.internal.memory.Bytes;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;

/**
 * Writes {@link TcpFrame}s. Frames gather in a buffer until a flush. Bulk bytes in native memory go to the kernel straight
 * from there, and no reference to that memory is kept between calls.
 */
final class TcpOutput {
    private final GatheringByteChannel channel;
    private final Block block;
    private final MemorySegment buffer;
    private final ByteBuffer words;
    private final ByteBuffer view;
    private final int capacity;

    private int start;
    private int end;

    /** Bulk bytes that a header in the buffer, or already written, has promised. */
    private int owed;

    private boolean padding;

    /** The reading side reports the end, after it has handed over what the peer sent before it went. */
    private boolean broken;

    TcpOutput(GatheringByteChannel channel, int capacity) {
        this.channel = channel;
        this.block = Allocator.allocate(capacity);
        this.buffer = block.memory();
        this.words = TcpFrame.words(buffer);
        this.view = buffer.asByteBuffer();
        this.capacity = capacity;
    }

    boolean send(int flag, long head, long context, long value, MemorySegment payload, long offset, int length) {
        if (owed > 0 || !makeRoom(TcpFrame.HEADER_BYTES + length)) {
            return false;
        }
        Bytes.copy(payload, offset, buffer, end + TcpFrame.HEADER_BYTES, length);
        putHeader(length | flag, head, context, value);
        end += length;
        return true;
    }

    private void putHeader(int length, long head, long context, long value) {
        words.putInt(end, length);
        words.putLong(end + TcpFrame.HEAD, head);
        words.putLong(end + TcpFrame.CONTEXT, context);
        words.putLong(end + TcpFrame.VALUE, value);
        end += TcpFrame.HEADER_BYTES;
    }

    private boolean makeRoom(int bytes) {
        return !broken && (capacity - end >= bytes || flush());
    }

    long sendBulk(long transfer, MemorySegment source, long offset, long remaining) {
        if (padding || broken) {
            return 0;
        }
        if (owed == 0) {
            if (!source.isNative()) {
                int length = (int) Math.min(remaining, capacity - TcpFrame.HEADER_BYTES);
                return send(TcpFrame.BULK, 0, 0, transfer, source, offset, length) ? length : 0;
            }
            if (!makeRoom(TcpFrame.HEADER_BYTES)) {
                return 0;
            }
            owed = (int) Math.min(remaining, TcpFrame.MAX_BULK_BYTES);
            putHeader(owed | TcpFrame.BULK, 0, 0, transfer);
        }
        ByteBuffer bytes = source.asSlice(offset, owed).asByteBuffer();
        try {
            if (start == end) {
                channel.write(bytes);
            } else {
                channel.write(new ByteBuffer[] {view.limit(end).position(start), bytes});
                written(view.position() - start);
            }
        } catch (IOException e) {
            broken = true;
        }
        owed -= bytes.position();
        return bytes.position();
    }

    boolean isMidBulk() {
        return owed > 0 && !padding;
    }

    void abandonBulk() {
        padding = owed > 0;
    }

    boolean flush() {
        if (padding) {
            int zeros = Math.min(owed, capacity - end);
            buffer.asSlice(end, zeros).fill((byte) 0);
            end += zeros;
            owed -= zeros;
            padding = owed > 0;
        }
        if (start < end && !broken) {
            try {
                written(channel.write(view.limit(end).position(start)));
            } catch (IOException e) {
                broken = true;
            }
        }
        return start == end && !padding;
    }

    private void written(int bytes) {
        start += bytes;
        if (start == end) {
            start = 0;
            end = 0;
        }
    }

    boolean hasBacklog() {
        return start < end || owed > 0;
    }

    void close() {
        block.free();
    }
}
