package io.rankwire.internal.buffer;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.Rows;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Task;
import io.rankwire.internal.transport.BufferView;
import java.io.Writer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Bytes that this process can touch: in the shared heap, in other native memory, or in an array. */
public record HostBuffer(Block block, long offset, long bytes) implements Buffer {
    public static final HostBuffer EMPTY = of(Block.wrap(MemorySegment.NULL));

    public static HostBuffer of(Block block) {
        return new HostBuffer(block, 0, block.memory().byteSize());
    }

    /** Returns the memory in which the bytes start at {@link #offset}. */
    public MemorySegment memory() {
        return block.memory();
    }

    @Override
    public HostBuffer slice(long from, long length) {
        return new HostBuffer(block, offset + from, length);
    }

    @Override
    public Rows rows() {
        return Rows.contiguous(memory(), offset);
    }

    @Override
    public boolean isReady() {
        return true;
    }

    @Override
    public long stepBytesTo(Buffer target) {
        return Task.STEP_BYTES;
    }

    @Override
    public Reader reader(long from, ProgressEngine progress) {
        return new Cursor(from);
    }

    @Override
    public Writer writer() {
        return new Cursor(0);
    }

    private final class Cursor implements Reader, Writer {
        private final BufferView view = new BufferView();
        private long position;

        Cursor(long position) {
            this.position = position;
        }

        @Override
        public long streamTo(Channel channel, long transfer) {
            long taken = channel.stream(transfer, memory(), offset + position, bytes - position);
            position += taken;
            return taken;
        }

        @Override
        public @Nullable ByteBuffer target(int length) {
            return memory().isNative() ? view.of(memory(), offset + position, length) : null;
        }

        @Override
        public void placed(int length) {
            position += length;
        }

        @Override
        public void write(MemorySegment source, long from, int length) {
            Bytes.copy(source, from, memory(), offset + position, length);
            position += length;
        }

        @Override
        public void close() {
            view.clear();
        }
    }
}
