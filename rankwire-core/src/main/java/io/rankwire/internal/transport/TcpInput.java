package io.rankwire.internal.transport;

import io.rankwire.internal.memory.Allocator;
import io.rankwire.internal.memory.Block;
import io.rankwire.internal.memory.Bytes;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;

/** Parses {@link TcpFrame}s. Bulk bytes go from the kernel straight to their target where that is native memory. */
final class TcpInput {
    /** After bulk bytes more are likely, and what is read along with their header has to be copied again. */
    private static final int READ_AFTER_BULK_BYTES = 1 << 10;

    private final ReadableByteChannel channel;
    private final Block block;
    private final MemorySegment buffer;
    private final ByteBuffer words;
    private final ByteBuffer view;
    private final int capacity;

    private int end;
    private long transfer;
    private int bulkLeft;
    private boolean placedLast;

    TcpInput(ReadableByteChannel channel, int capacity) {
        this.channel = channel;
        this.block = Allocator.allocate(capacity);
        this.buffer = block.memory();
        this.words = TcpFrame.words(buffer);
        this.view = buffer.asByteBuffer();
        this.capacity = capacity;
    }

    int poll(Link.Receiver receiver) {
        try {
            MemorySegment target = bulkLeft > 0 ? receiver.bulkTarget(transfer, bulkLeft) : null;
            return target == null ? readBuffered(receiver) : readInto(target, receiver);
        } catch (IOException e) {
            return Link.ENDED;
        }
    }

    private int readInto(MemorySegment target, Link.Receiver receiver) throws IOException {
        int read;
        try {
            read = channel.read(target.asByteBuffer());
        } catch (IllegalStateException arenaClosed) {
            // The receiver meets the same exception when it copies the bytes, and fails its transfer.
            return readBuffered(receiver);
        }
        if (read > 0) {
            bulkLeft -= read;
            placedLast = true;
            receiver.onBulkPlaced(transfer, read);
        }
        return read < 0 ? Link.ENDED : Math.min(read, 1);
    }

    private int readBuffered(Link.Receiver receiver) throws IOException {
        int limit = placedLast ? Math.min(capacity, end + READ_AFTER_BULK_BYTES) : capacity;
        int read = channel.read(view.limit(limit).position(end));
        if (read <= 0) {
            return read < 0 ? Link.ENDED : 0;
        }
        placedLast = false;
        end += read;
        int parsed = parse(receiver);
        end -= parsed;
        if (end > 0 && parsed > 0) {
            Bytes.copy(buffer, parsed, buffer, 0, end);
        }
        return 1;
    }

    private int parse(Link.Receiver receiver) {
        int at = 0;
        while (at < end) {
            if (bulkLeft > 0) {
                int length = Math.min(bulkLeft, end - at);
                bulkLeft -= length;
                receiver.onBulk(transfer, buffer, at, length);
                at += length;
                continue;
            }
            if (end - at < TcpFrame.HEADER_BYTES) {
                break;
            }
            int word = words.getInt(at);
            int length = word & ~TcpFrame.BULK;
            int limit = word < 0 ? TcpFrame.MAX_BULK_BYTES : capacity / 2;
            if (length > limit) {
                throw new ProtocolViolation("a frame of " + length + " bytes, over the limit of " + limit);
            }
            long value = words.getLong(at + TcpFrame.VALUE);
            int payload = at + TcpFrame.HEADER_BYTES;
            if (word < 0) {
                transfer = value;
                bulkLeft = length;
                at = payload;
            } else if (end - payload >= length) {
                long head = words.getLong(at + TcpFrame.HEAD);
                receiver.onFrame(head, words.getLong(at + TcpFrame.CONTEXT), value, buffer, payload, length);
                at = payload + length;
            } else {
                break;
            }
        }
        return at;
    }

    void close() {
        block.free();
    }
}
