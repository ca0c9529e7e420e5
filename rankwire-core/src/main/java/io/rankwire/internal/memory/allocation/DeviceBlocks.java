package io.rankwire.internal.memory.allocation;

import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.DeviceMemory;
import io.rankwire.internal.device.Downloader;
import io.rankwire.internal.device.Gpu;
import io.rankwire.internal.device.Uploader;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Allocates, copies and fills blocks on GPUs. Each call returns when the GPU has finished. */
public final class DeviceBlocks {
    private static final int PATTERN_BYTES = 256 << 10;
    private static final long NAP_NANOS = 20_000;

    private DeviceBlocks() {}

    /** Returns a block whose bytes are not initialised. Call it with no lock held. */
    public static Block allocate(Gpu gpu, long bytes) {
        return new Block(gpu.allocate(bytes, Collector::collect), bytes);
    }

    /** Returns a copy on the same GPU, or on the host if the GPU is full. The source must be ready. */
    static Block copyOf(Block source, long offset, long bytes) {
        Block copy;
        try {
            copy = allocate(source.device().gpu(), bytes);
        } catch (DeviceFault full) {
            copy = Allocator.allocate(bytes);
        }
        try {
            copy(source, offset, copy, 0, bytes);
            return copy;
        } catch (RuntimeException | Error e) {
            copy.free();
            throw e;
        }
    }

    /** Waits for the work that the program has {@linkplain DeviceMemory#orderAfter ordered} before this block's use. */
    public static void awaitReady(Block block) {
        long mark = block.mark();
        await(() -> block.isReady(mark), Long.MAX_VALUE);
        block.device().checkUsable();
    }

    /** Waits for such work, and returns whether it has finished within a limit. */
    public static boolean await(BooleanSupplier finished, long limitNanos) {
        for (long start = System.nanoTime(); !finished.getAsBoolean(); ) {
            if (System.nanoTime() - start > limitNanos) {
                return false;
            }
            if (Thread.currentThread().isInterrupted()) {
                throw new Failure.Interrupted("interrupted while a tensor waited for the stream given to orderAfter");
            }
            LockSupport.parkNanos(NAP_NANOS);
        }
        return true;
    }

    /** Copies between two blocks, at least one of which is on a GPU. The ranges may overlap. */
    static void copy(Block from, long fromOffset, Block to, long toOffset, long bytes) {
        if (!from.isOnDevice()) {
            Uploader.copy(from.memory(), fromOffset, to.place(toOffset), bytes);
        } else if (!to.isOnDevice()) {
            Downloader.copy(from.place(fromOffset), to.memory(), toOffset, bytes);
        } else {
            long distance =
                    from.place(fromOffset).address() - to.place(toOffset).address();
            if (Math.abs(distance) >= bytes) {
                to.device().copyFrom(toOffset, from.device(), fromOffset, bytes);
            } else if (distance != 0) {
                copyThroughHost(from, fromOffset, to, toOffset, bytes);
            }
        }
    }

    private static void copyThroughHost(Block from, long fromOffset, Block to, long toOffset, long bytes) {
        Block between = Allocator.allocate(bytes);
        try {
            copy(from, fromOffset, between, 0, bytes);
            copy(between, 0, to, toOffset, bytes);
        } finally {
            between.free();
        }
    }

    /** Uploads a pattern and doubles it on the GPU, which serves every width of element. */
    public static void fill(Block block, long offset, long bytes, Datatype dtype, long bits) {
        MemorySegment pattern = MemorySegment.ofArray(new byte[(int) Math.min(bytes, PATTERN_BYTES)]);
        Elements.fill(pattern, 0, pattern.byteSize() / dtype.byteSize(), dtype, bits);
        Uploader.copy(pattern, 0, block.place(offset), pattern.byteSize());
        for (long filled = pattern.byteSize(); filled < bytes; filled *= 2) {
            block.device().copyFrom(offset + filled, block.device(), offset, Math.min(filled, bytes - filled));
        }
    }
}
