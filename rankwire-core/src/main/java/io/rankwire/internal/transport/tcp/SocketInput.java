package io.rankwire.internal.transport.tcp;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.transport.Endpoint;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;

/**
 * Reads frames, which a subclass parses, and the bulk bytes between them. Those go from the kernel straight to their target
 * where they can.
 */
public abstract class SocketInput {
    /** Within a few frames of bulk bytes more are likely, and what is read along with their header has to be copied again. */
    private static final int SHORT_READS_AFTER_BULK = 16;

    private static final int SHORT_READ_BYTES = 1 << 10;

    protected final MemorySegment buffer;

    /** The buffer, little-endian. */
    protected final ByteBuffer words;

    protected final int capacity;

    private final ReadableByteChannel channel;
    private final Block block;
    private final ByteBuffer view;

    /** Whether the channel may be given the target of bulk bytes, which can vanish during the call. */
    private final boolean inPlace;

    private int end;
    private long transfer;
    private long bulkLeft;
    private int shortReadsLeft;

    protected SocketInput(ReadableByteChannel channel, boolean inPlace, int capacity) {
        this.channel = channel;
        this.inPlace = inPlace;
        this.block = Allocator.allocateAnywhere(capacity);
        this.buffer = block.memory();
        this.words = TcpFrame.words(buffer);
        this.view = buffer.asByteBuffer();
        this.capacity = capacity;
    }

    /** Hands over the frame that starts at an offset in the buffer. Returns its size, or 0 if it is not all there. */
    protected abstract int parseFrame(Endpoint.Receiver receiver, int at, int available);

    /** Says that bulk bytes follow the frame being parsed. */
    protected final void expectBulk(long ofTransfer, long bytes) {
        transfer = ofTransfer;
        bulkLeft = bytes;
    }

    /** Does what {@link Endpoint#poll} says. */
    public final int poll(Endpoint.Receiver receiver) {
        try {
            return bulkLeft > 0 && inPlace ? readBulk(receiver) : readBuffered(receiver);
        } catch (IOException e) {
            return Endpoint.ENDED;
        }
    }

    private int readBulk(Endpoint.Receiver receiver) throws IOException {
        int length = (int) Math.min(bulkLeft, TcpFrame.MAX_BULK_BYTES);
        ByteBuffer target = receiver.bulkTarget(transfer, length);
        return target != null ? readInto(target, receiver) : readBuffered(receiver);
    }

    @NotInlined
    private int readInto(ByteBuffer target, Endpoint.Receiver receiver) throws IOException {
        int read;
        try {
            read = channel.read(target);
        } catch (IllegalStateException | IOException e) {
            // If the target is closed or unmapped, the receiver finds that out when it copies the bytes, and fails its
            // transfer. If the connection has failed, this read fails too.
            return readBuffered(receiver);
        }
        if (read > 0) {
            bulkLeft -= read;
            shortReadsLeft = SHORT_READS_AFTER_BULK;
            receiver.onBulkPlaced(transfer, read);
        }
        return read < 0 ? Endpoint.ENDED : Math.min(read, 1);
    }

    @NotInlined
    private int readBuffered(Endpoint.Receiver receiver) throws IOException {
        int limit = shortReadsLeft > 0 && end == 0 && bulkLeft == 0 ? Math.min(capacity, SHORT_READ_BYTES) : capacity;
        int read = channel.read(view.limit(limit).position(end));
        if (read <= 0) {
            return read < 0 ? Endpoint.ENDED : 0;
        }
        shortReadsLeft = Math.max(0, shortReadsLeft - 1);
        end += read;
        int parsed = parse(receiver);
        end -= parsed;
        if (end > 0 && parsed > 0) {
            Bytes.copy(buffer, parsed, buffer, 0, end);
        }
        return 1;
    }

    private int parse(Endpoint.Receiver receiver) {
        int at = 0;
        while (at < end) {
            int length;
            if (bulkLeft > 0) {
                length = (int) Math.min(bulkLeft, end - at);
                bulkLeft -= length;
                receiver.onBulk(transfer, buffer, at, length);
            } else {
                length = parseFrame(receiver, at, end - at);
            }
            if (length == 0) {
                break;
            }
            at += length;
        }
        return at;
    }

    public final void close() {
        block.free();
    }
}
