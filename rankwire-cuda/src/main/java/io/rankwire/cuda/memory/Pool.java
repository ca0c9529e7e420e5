package io.rankwire.cuda.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.memory.allocation.BlockCache;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A GPU's allocator. The driver's free waits for the whole device, and must not happen while a peer has the memory mapped.
 * So freed memory is kept for reuse, and a thread of its own returns what is over the limit.
 */
final class Pool {
    private static final long CACHE_BYTES = 512L << 20;
    private static final long GRAIN_BYTES = 512;
    private static final long MAX_BYTES = 1L << 50;

    /** Longer than peers keep a mapping that they do not use. */
    private static final long PATIENCE_NANOS = 4_000_000_000L;

    private static final long NAP_NANOS = 5_000_000;

    private final CudaGpu gpu;
    private final BlockCache<Allocation> cache = new BlockCache<>(GRAIN_BYTES, CACHE_BYTES);
    private int beingReturned;
    private boolean trimming;

    Pool(CudaGpu gpu) {
        this.gpu = gpu;
    }

    /** Takes memory. A patient caller waits for peers to unmap what is idle here. */
    Allocation take(long bytes, Runnable collect, boolean isPatient) {
        long capacity = cache.capacityFor(Math.clamp(bytes, 1, MAX_BYTES));
        Allocation found = find(capacity);
        if (found != null) {
            return found;
        }
        collect.run();
        for (long start = System.nanoTime(); ; LockSupport.parkNanos(NAP_NANOS)) {
            boolean hopeless = !trim(0) || !isPatient || System.nanoTime() - start > PATIENCE_NANOS;
            found = find(capacity);
            if (found != null) {
                return found;
            }
            if (hopeless) {
                throw new DeviceFault(gpu + " is out of memory: cannot allocate " + Words.bytes(bytes) + " on "
                        + gpu.describe() + "; close the tensors that are no longer needed, or use smaller ones");
            }
        }
    }

    private @Nullable Allocation find(long capacity) {
        Allocation idle = cache.take(capacity);
        if (idle != null) {
            return idle;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = arena.allocate(JAVA_LONG);
            int result = gpu.context.attempt(Driver.ALLOCATE, address, capacity);
            if (result == Driver.CUDA_ERROR_OUT_OF_MEMORY) {
                return null;
            }
            Driver.ALLOCATE.check(result);
            return new Allocation(gpu, address.get(JAVA_LONG, 0), capacity, true);
        }
    }

    synchronized void give(Allocation allocation) {
        cache.add(allocation);
        trimSoon();
    }

    synchronized void trimSoon() {
        if (cache.isOverfull() && !trimming) {
            trimming = true;
            Thread.ofPlatform().name("rankwire-cuda-free").daemon().start(() -> trim(CACHE_BYTES));
        }
    }

    /** Frees the longest-idle memory down to a limit. Returns whether more can be freed later. */
    private boolean trim(long keptBytes) {
        while (true) {
            Allocation oldest;
            synchronized (this) {
                oldest = cache.evict(keptBytes);
                if (oldest == null) {
                    trimming = false;
                    return !cache.isEmpty() || beingReturned > 0;
                }
                beingReturned++;
            }
            // If the context has failed there is nothing to be done, and its next use reports that.
            gpu.context.free(oldest.address());
            synchronized (this) {
                beingReturned--;
            }
        }
    }
}
