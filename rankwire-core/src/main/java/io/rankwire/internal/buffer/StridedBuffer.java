package io.rankwire.internal.buffer;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.memory.Rows;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.BlockView;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Task;
import io.rankwire.internal.transport.Endpoint;
import java.io.Writer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Bytes of a view that is not contiguous, on the host or on a GPU. They are packed straight into a channel and unpacked straight
 * from it. If they are streamed, the sender packs a chunk while the receiver unpacks the one before.
 *
 * @param start the position in the view of the first byte
 * @param mark the program's work on the block that comes before this use of it
 */
public record StridedBuffer(BlockView view, long start, long bytes, long mark) implements Buffer {
    /** Over shared memory a payload is cut into about this many chunks, so that both ends work at once. */
    private static final long CHUNKS_WANTED = 8;

    private static final long MIN_CHUNK_BYTES = 2 << 10;
    private static final long MAX_CHUNK_BYTES = 32 << 10;

    /** Returns the bytes of a view that the caller has claimed. */
    public static StridedBuffer of(Region region) {
        return new StridedBuffer(
                region.view(), 0, region.bytes(), region.storage().block().mark());
    }

    @Override
    public Block block() {
        return view.block();
    }

    /** Returns where the view starts. The bytes do not follow each other from there. */
    @Override
    public long offset() {
        return view.origin();
    }

    @Override
    public Buffer slice(long from, long length) {
        return new StridedBuffer(view, start + from, length, mark);
    }

    @Override
    public @Nullable Rows rows() {
        return block().isOnDevice()
                ? null
                : Objects.requireNonNull(view.layout()).rowsFrom(start, block().memory(), view.origin());
    }

    @Override
    public boolean isReady() {
        return block().isReady(mark);
    }

    @Override
    public long stepBytesTo(Buffer target) {
        return Objects.requireNonNull(view.layout()).stepBytes(Task.STEP_BYTES);
    }

    @Override
    public void copyTo(long from, Buffer target, long to, long length) {
        if (target instanceof StridedBuffer strided) {
            view.copyTo(start + from, strided.view, strided.start + to, length);
        } else {
            view.copyTo(start + from, BlockView.of(target.block()), target.offset() + to, length);
        }
    }

    /** Returns whether all of it may be copied at once under the engine's lock. */
    public boolean takesOneStep() {
        return bytes <= stepBytesTo(HostBuffer.EMPTY);
    }

    /** Returns what packs it from its start. */
    public Endpoint.Packer packer() {
        return new Packer(0);
    }

    /** Copies in from contiguous memory. */
    void copyFrom(Block source, long offset, long to, long length) {
        BlockView.of(source).copyTo(offset, view, start + to, length);
    }

    @Override
    public Block detach() {
        return view.pack(start, bytes);
    }

    @Override
    public Reader reader(long from, ProgressEngine progress) {
        return new Packer(from);
    }

    @Override
    public Writer writer() {
        return new Unpacker();
    }

    /** Packs into the channel's own buffer if that has one, and otherwise into a chunk of scratch memory. */
    private final class Packer implements Reader, Endpoint.Packer {
        private @Nullable Block chunk;

        /** The position after what has been packed. */
        private long position;

        // What of the chunk the channel has yet to take.
        private long taken;
        private long packed;

        Packer(long position) {
            this.position = position;
        }

        @Override
        public void packInto(MemorySegment target, long offset, int length) {
            view.copyTo(start + position, BlockView.of(Block.wrap(target)), offset, length);
            position += length;
        }

        @Override
        public long streamTo(Channel channel, long transfer) {
            if (channel.packLimit() == 0) {
                return streamChunk(channel, transfer);
            }
            long wanted = Math.clamp(Long.highestOneBit(bytes / CHUNKS_WANTED), MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
            int length = (int) Math.min(Math.min(wanted, channel.packLimit()), bytes - position);
            return channel.pack(transfer, this, length) ? length : 0;
        }

        private long streamChunk(Channel channel, long transfer) {
            if (chunk == null) {
                chunk = Allocator.allocateAnywhere(Math.min(bytes, stepBytesTo(HostBuffer.EMPTY)));
            }
            if (taken == packed) {
                packed = Math.min(chunk.memory().byteSize(), bytes - position);
                taken = 0;
                packInto(chunk.memory(), 0, (int) packed);
            }
            long more = channel.stream(transfer, chunk.memory(), taken, packed - taken);
            taken += more;
            return more;
        }

        @Override
        public void close() {
            if (chunk != null) {
                chunk.free();
                chunk = null;
            }
        }
    }

    private final class Unpacker implements Writer {
        private long position;

        @Override
        public @Nullable ByteBuffer target(int length) {
            return null;
        }

        @Override
        public void placed(int length) {
            throw new IllegalStateException("a strided buffer has no target for the kernel");
        }

        @Override
        public void write(MemorySegment source, long offset, int length) {
            copyFrom(Block.wrap(source), offset, position, length);
            position += length;
        }
    }
}
