package io.rankwire.internal.buffer;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Downloader;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.device.Uploader;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Task;
import java.io.Writer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Bytes on a GPU. A stream is staged through pinned chunks on the host.
 *
 * @param mark the program's work on the block that comes before this use of it
 */
public record DeviceBuffer(Block block, long offset, long bytes, long mark) implements Buffer {
    private static final long DEVICE_STEP_BYTES = 16 << 20;

    public Place place() {
        return block.place(offset);
    }

    @Override
    public Buffer slice(long from, long length) {
        return new DeviceBuffer(block, offset + from, length, mark);
    }

    @Override
    public boolean isReady() {
        return block.isReady(mark);
    }

    @Override
    public long stepBytesTo(Buffer target) {
        return target instanceof DeviceBuffer ? DEVICE_STEP_BYTES : Task.STEP_BYTES;
    }

    @Override
    public Reader reader(long from, ProgressEngine progress) {
        return new StagedReader(new Downloader(block.place(offset + from), bytes - from), progress);
    }

    @Override
    public Writer writer() {
        return new StagedWriter(new Uploader(place(), bytes));
    }

    private static final class StagedReader implements Reader {
        private final Downloader chunks;
        private final ProgressEngine progress;
        private @Nullable DeviceFault fault;
        private boolean polling;
        private boolean closed;

        StagedReader(Downloader chunks, ProgressEngine progress) {
            this.chunks = chunks;
            this.progress = progress;
        }

        @Override
        public long streamTo(Channel channel, long transfer) {
            if (fault != null) {
                throw fault;
            }
            MemorySegment next = polling ? null : chunks.peek();
            if (next == null) {
                keepPolling();
                return 0;
            }
            long taken = channel.stream(transfer, next, 0, next.byteSize());
            chunks.consume(taken);
            return taken;
        }

        private void keepPolling() {
            if (!polling) {
                polling = true;
                progress.when(this::hasNews, () -> {
                    polling = false;
                    progress.requestPoll();
                });
            }
        }

        private boolean hasNews() {
            try {
                return closed || chunks.peek() != null;
            } catch (DeviceFault e) {
                fault = e;
                return true;
            }
        }

        @Override
        public void close() {
            closed = true;
            chunks.close();
        }
    }

    private record StagedWriter(Uploader chunks) implements Writer {
        @Override
        public ByteBuffer target(int length) {
            return chunks.room(length).asByteBuffer();
        }

        @Override
        public void placed(int length) {
            chunks.filled(length);
        }

        @Override
        public void write(MemorySegment source, long offset, int length) {
            chunks.write(source, offset, length);
        }

        @Override
        public boolean hasRoom() {
            return chunks.hasRoom();
        }

        @Override
        public boolean hasLanded() {
            return chunks.hasLanded();
        }

        @Override
        public void close() {
            chunks.close();
        }
    }
}
