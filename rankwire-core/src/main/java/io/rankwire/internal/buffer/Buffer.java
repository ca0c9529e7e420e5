package io.rankwire.internal.buffer;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.memory.Rows;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.progress.ProgressEngine;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Bytes that a transfer reads or writes. Whoever makes it keeps its memory valid. */
public sealed interface Buffer permits HostBuffer, DeviceBuffer, StridedBuffer {
    /** Returns a part of a block, which may be used once the program's work on the block so far has finished. */
    static Buffer of(Block block, long offset, long bytes) {
        return of(block, offset, bytes, block.mark());
    }

    /** The same for the work up to an earlier {@link Block#mark}. */
    static Buffer of(Block block, long offset, long bytes, long mark) {
        return block.isOnDevice() ? new DeviceBuffer(block, offset, bytes, mark) : new HostBuffer(block, offset, bytes);
    }

    /** Returns the bytes of a region that the caller has claimed. */
    static Buffer of(Region region) {
        Block block = region.storage().block();
        return region.layout() == null ? of(block, region.offset(), region.bytes()) : StridedBuffer.of(region);
    }

    Block block();

    long offset();

    long bytes();

    /** Returns the {@link Block#mark} of the program's work that comes before this use. */
    default long mark() {
        return 0;
    }

    Buffer slice(long from, long length);

    /** Returns its bytes as rows in the host's memory, or null if they do not lie so. */
    default @Nullable Rows rows() {
        return null;
    }

    /** Returns whether the work that the program has queued on its memory has finished. */
    boolean isReady();

    /** Returns the most bytes that one {@link #copyTo} should take under the engine's lock. */
    long stepBytesTo(Buffer target);

    /** Copies some bytes, and returns when that has finished. Both buffers must be ready. */
    default void copyTo(long from, Buffer target, long to, long length) {
        if (target instanceof StridedBuffer strided) {
            strided.copyFrom(block(), offset() + from, to, length);
        } else {
            block().copyTo(offset() + from, target.block(), target.offset() + to, length);
        }
    }

    /** Returns a contiguous copy of a buffer that is ready. It may take long, so call it with no lock held. */
    default Block detach() {
        return Allocator.copyOf(block(), offset(), bytes());
    }

    /** Starts to read it from a position to its end. */
    Reader reader(long from, ProgressEngine progress);

    /** Starts to write it from front to back. */
    Writer writer();

    /** Feeds a stream. Its methods let an exception from the memory through. */
    interface Reader {
        /** Gives a channel some of the next bytes, of which there must be some, and returns how many it has taken. */
        long streamTo(Channel channel, long transfer);

        /** Returns once the memory is read no more. */
        default void close() {}
    }

    /** Takes a stream. Its methods let an exception from the memory through. */
    interface Writer {
        /** Returns native memory for some of the next bytes, if the kernel can write there. */
        @Nullable
        ByteBuffer target(int length);

        /** Reports bytes that were put at the start of the last {@link #target}. */
        void placed(int length);

        void write(MemorySegment source, long offset, int length);

        /** Returns whether the next {@link #write} need not wait. */
        default boolean hasRoom() {
            return true;
        }

        /** Returns whether all that it has taken is in the buffer. */
        default boolean hasLanded() {
            return true;
        }

        /** Returns once the memory is written no more. */
        default void close() {}
    }
}
