package io.rankwire.cuda.memory;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.internal.device.Chunk;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.DeviceMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;

/**
 * A GPU's pool of pinned memory. Pinning may wait for the whole device, so it is done once, at the start. If more streams of
 * bytes are under way than the pool serves, the others get ordinary memory, which the driver copies more slowly.
 */
final class Chunks {
    private static final int PINNED = 8 * Chunk.PER_STREAM;

    private final CudaGpu gpu;
    private final Deque<Chunk> idle = new ConcurrentLinkedDeque<>();

    @SuppressWarnings("restricted")
    Chunks(CudaGpu gpu) {
        this.gpu = gpu;
        long bytes = (long) PINNED * Chunk.BYTES;
        long address = gpu.context.get(Driver.ALLOCATE_PINNED, bytes, Driver.CU_MEMHOSTALLOC_PORTABLE);
        MemorySegment all = MemorySegment.ofAddress(address).reinterpret(bytes);
        for (long offset = 0; offset < bytes; offset += Chunk.BYTES) {
            idle.add(new Piece(all.asSlice(offset, Chunk.BYTES), true));
        }
    }

    Chunk take() {
        Chunk chunk = idle.pollFirst();
        return chunk != null ? chunk : new Piece(Arena.ofAuto().allocate(Chunk.BYTES), false);
    }

    private final class Piece implements Chunk {
        private final MemorySegment memory;
        private final boolean pinned;
        private Context.@Nullable Event copied;

        Piece(MemorySegment memory, boolean pinned) {
            this.memory = memory;
            this.pinned = pinned;
        }

        @Override
        public MemorySegment memory() {
            return memory;
        }

        @Override
        public void download(DeviceMemory source, long offset, int bytes) {
            source.checkUsable();
            gpu.context.call(Driver.DOWNLOAD, memory, source.address() + offset, (long) bytes, gpu.downloads);
            copied = gpu.context.record(gpu.downloads);
        }

        @Override
        public void upload(DeviceMemory target, long offset, int bytes) {
            target.checkUsable();
            gpu.context.call(Driver.UPLOAD, target.address() + offset, memory, (long) bytes, gpu.uploads);
            copied = gpu.context.record(gpu.uploads);
        }

        @Override
        public boolean isIdle() {
            if (copied != null && copied.hasPassed()) {
                forgetCopy();
            }
            return copied == null;
        }

        @Override
        public void await() {
            if (copied != null) {
                copied.await();
                forgetCopy();
            }
        }

        private void forgetCopy() {
            if (copied != null) {
                copied.release();
                copied = null;
            }
        }

        @Override
        public void release() {
            try {
                await();
            } catch (DeviceFault e) {
                // The copy has stopped all the same, and its user has had an error of its own or has given up.
                forgetCopy();
            }
            if (pinned) {
                idle.addFirst(this);
            }
        }
    }
}
