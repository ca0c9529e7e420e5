package io.rankwire.internal.transport.tcp;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.transport.BufferView;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;

/**
 * Writes frames, which a subclass lays out. They gather in a buffer until a flush. Bulk bytes in native memory go to the
 * kernel straight from there.
 */
public abstract class SocketOutput {
    protected final MemorySegment buffer;

    /** The buffer, little-endian. */
    protected final ByteBuffer words;

    protected final int capacity;

    /** Where the next frame goes. */
    protected int end;

    /** The reading side reports the end, after it has handed over what the peer sent before it went. */
    protected boolean broken;

    private final GatheringByteChannel channel;
    private final Block block;
    private final ByteBuffer view;
    private final BufferView bulk = new BufferView();
    private int start;

    protected SocketOutput(GatheringByteChannel channel, int capacity) {
        this.channel = channel;
        this.block = Allocator.allocateAnywhere(capacity);
        this.buffer = block.memory();
        this.words = TcpFrame.words(buffer);
        this.view = buffer.asByteBuffer();
        this.capacity = capacity;
    }

    /** Returns a size for each of a socket's two buffers that suits a rank with several sockets to each peer. */
    public static int bufferBytes(int worldSize) {
        return 2 * TcpFrame.payloadLimit(TcpFrame.bufferBytes(worldSize));
    }

    protected final boolean makeRoom(int bytes) {
        return !broken && (capacity - end >= bytes || flush());
    }

    /** Writes the buffer and then the source, and returns how much of the latter was taken. An array is copied first. */
    @NotInlined
    protected final int writeThrough(MemorySegment source, long offset, long remaining) {
        int length = (int) Math.min(remaining, TcpFrame.MAX_BULK_BYTES);
        if (!source.isNative()) {
            return writeCopy(source, offset, length);
        }
        ByteBuffer bytes = bulk.of(source, offset, length);
        int before = bytes.position();
        try {
            if (start == end) {
                channel.write(bytes);
            } else {
                channel.write(new ByteBuffer[] {view.limit(end).position(start), bytes});
                written(view.position() - start);
            }
        } catch (IOException e) {
            return writeCopy(source, offset, bytes.remaining());
        }
        if (!bytes.hasRemaining()) {
            bulk.clear();
        }
        return bytes.position() - before;
    }

    /**
     * A channel reports memory without pages as it does a broken connection. Here the former makes the copy throw, and the
     * latter fails the flush.
     */
    private int writeCopy(MemorySegment source, long offset, int remaining) {
        bulk.clear();
        int length = Math.min(remaining, capacity - end);
        Bytes.copy(source, offset, buffer, end, length);
        end += length;
        if (!flush() && broken) {
            end -= length;
            return 0;
        }
        return length;
    }

    /** Pushes out the buffer. Returns false if some is left. */
    @NotInlined
    public boolean flush() {
        if (start < end && !broken) {
            try {
                written(channel.write(view.limit(end).position(start)));
            } catch (IOException e) {
                broken = true;
            }
        }
        return start == end;
    }

    private void written(int bytes) {
        start += bytes;
        if (start == end) {
            start = 0;
            end = 0;
        }
    }

    /** Returns whether it has something to write as soon as the socket has room. */
    public boolean hasBacklog() {
        return start < end;
    }

    /** Lets go of the source of bulk bytes that were written in part. */
    protected final void dropSource() {
        bulk.clear();
    }

    public final void close() {
        dropSource();
        block.free();
    }
}
