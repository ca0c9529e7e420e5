package io.rankwire.cuda.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.diagnose.Words;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.SequencedSet;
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
    private final SequencedSet<Allocation> idleByAge = new LinkedHashSet<>();
    private final Map<Long, SequencedSet<Allocation>> idleByCapacity = new HashMap<>();
    private long idleBytes;
    private int beingReturned;
    private boolean trimming;

    Pool(CudaGpu gpu) {
        this.gpu = gpu;
    }

    Allocation take(long bytes, Runnable collect) {
        // Sixteen sizes per power of two, so that freed memory is likely to fit a later request.
        long wanted = Math.clamp(bytes, 1, MAX_BYTES);
        long step = Math.max(GRAIN_BYTES, Long.highestOneBit(wanted) / 16);
        long capacity = Math.ceilDiv(wanted, step) * step;
        Allocation found = find(capacity);
        if (found != null) {
            return found;
        }
        collect.run();
        for (long start = System.nanoTime(); ; LockSupport.parkNanos(NAP_NANOS)) {
            boolean hopeless = !trim(0) || System.nanoTime() - start > PATIENCE_NANOS;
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
        Allocation idle = takeIdle(capacity);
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

    private synchronized @Nullable Allocation takeIdle(long capacity) {
        for (Allocation idle : sized(capacity).reversed()) {
            if (idle.isReady(idle.mark())) {
                remove(idle);
                return idle;
            }
        }
        return null;
    }

    private SequencedSet<Allocation> sized(long capacity) {
        return idleByCapacity.computeIfAbsent(capacity, _ -> new LinkedHashSet<>());
    }

    private void remove(Allocation idle) {
        idleByAge.remove(idle);
        sized(idle.capacity).remove(idle);
        idleBytes -= idle.capacity;
    }

    synchronized void give(Allocation allocation) {
        idleByAge.add(allocation);
        sized(allocation.capacity).add(allocation);
        idleBytes += allocation.capacity;
        trimSoon();
    }

    synchronized void trimSoon() {
        if (idleBytes > CACHE_BYTES && !trimming) {
            trimming = true;
            Thread.ofPlatform().name("rankwire-cuda-free").daemon().start(() -> trim(CACHE_BYTES));
        }
    }

    /** Frees the longest-idle memory down to a limit. Returns whether more can be freed later. */
    private boolean trim(long keptBytes) {
        while (true) {
            Allocation oldest;
            synchronized (this) {
                oldest = idleByAge.stream()
                        .filter(idle -> !idle.isHeld())
                        .findFirst()
                        .orElse(null);
                if (oldest == null || idleBytes <= keptBytes) {
                    trimming = false;
                    return idleBytes > 0 || beingReturned > 0;
                }
                remove(oldest);
                beingReturned++;
            }
            // If the context has failed there is nothing to be done, and its next use reports that.
            gpu.context.attempt(Driver.FREE, oldest.address());
            synchronized (this) {
                beingReturned--;
            }
        }
    }
}
