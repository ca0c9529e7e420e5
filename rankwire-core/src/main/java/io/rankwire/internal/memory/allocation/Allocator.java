package io.rankwire.internal.memory.allocation;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.os.MemoryLimit;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Hands out blocks of the {@link SharedHeap}, aligned to a cache line. Small ones come from a pool per power of two.
 * Where there is no shared heap, blocks are ordinary native memory that the garbage collector frees.
 */
public final class Allocator {
    /** The most fresh memory that is taken under an engine's lock. */
    public static final long QUICK_BYTES = 1 << 20;

    /** Up to this size, an array costs less than a block of a pool. */
    public static final long TINY_BYTES = 256;

    private static final int MIN_SHIFT = 6;
    private static final int MAX_SHIFT = 15;

    /** What the JVMs in a container may need to go on. Garbage is collected before tensors take it. */
    private static final long RESERVE_BYTES = MemoryLimit.fit(512L << 20, 8);

    /** How much has been allocated within the reserve since the last collection, which is too slow to repeat for little. */
    private static final AtomicLong FROM_RESERVE = new AtomicLong(RESERVE_BYTES);

    private static final Pool[] POOLS = new Pool[MAX_SHIFT + 1];

    static {
        Arrays.setAll(POOLS, shift -> new Pool(1L << shift));
    }

    private Allocator() {}

    /**
     * Returns a block whose bytes are not initialised.
     *
     * @throws OutOfMemoryError if the machine cannot provide it
     */
    public static Block allocate(long bytes) {
        return allocate(bytes, false);
    }

    /** Returns a block that holds a copy of some bytes. If their memory has vanished, this throws and keeps nothing. */
    public static Block copyOf(Block source, long offset, long bytes) {
        return source.isOnDevice() ? DeviceBlocks.copyOf(source, offset, bytes) : copyOnHost(source, offset, bytes);
    }

    /** Like {@link #copyOf}, but never allocates on a GPU. A source that is on one must be ready. */
    public static Block copyOnHost(Block source, long offset, long bytes) {
        Block copy = allocate(bytes);
        try {
            source.copyTo(offset, copy, 0, bytes);
            return copy;
        } catch (RuntimeException | Error e) {
            copy.free();
            throw e;
        }
    }

    /**
     * Returns a block if that is quick, and so is safe under an engine's lock: it collects no garbage, and faults in at
     * most {@link #QUICK_BYTES}. Otherwise it returns null, and {@link #allocate} may still succeed.
     */
    public static @Nullable Block tryAllocate(long bytes) {
        return quickly(bytes, RESERVE_BYTES);
    }

    /** Like {@link #tryAllocate} for a few bytes that cannot wait, which may take the container's last memory. */
    public static @Nullable Block tryAllocateUrgently(long bytes) {
        return quickly(bytes, 0);
    }

    @NotInlined
    private static @Nullable Block quickly(long bytes, long reserveBytes) {
        SharedHeap heap = SharedHeap.instance();
        try {
            if (bytes > QUICK_BYTES) {
                return heap == null ? null : heap.reuse(bytes);
            }
            return heap == null ? allocate(bytes) : allocate(heap, bytes, false, reserveBytes);
        } catch (IOException | OutOfMemoryError exhausted) {
            return null;
        }
    }

    /** Returns a block without a collection, and without fail: if it is tiny or memory has run out, on the Java heap. */
    public static Block allocateAnywhere(long bytes) {
        SharedHeap heap = SharedHeap.instance();
        try {
            if (bytes > TINY_BYTES) {
                return heap == null ? allocate(bytes) : allocate(heap, bytes, false, 0);
            }
        } catch (IOException | OutOfMemoryError exhausted) {
            if (bytes > Integer.MAX_VALUE / 2) {
                throw new OutOfMemoryError("cannot allocate " + bytes + " bytes: " + exhausted.getMessage());
            }
        }
        return Block.wrap(MemorySegment.ofArray(new byte[(int) bytes]));
    }

    /** Returns freed memory beyond the cache to the system. That can take long, so call it with no lock held. */
    public static void trim() {
        SharedHeap heap = SharedHeap.instance();
        if (heap != null) {
            heap.trim();
        }
    }

    /** Has another thread {@link #trim}, for one that must not be held up. */
    public static void trimSoon() {
        SharedHeap heap = SharedHeap.instance();
        if (heap != null && heap.needsTrimming()) {
            try {
                Thread.ofPlatform()
                        .name("rankwire-trim")
                        .daemon()
                        .inheritInheritableThreadLocals(false)
                        .start(heap::trim);
            } catch (OutOfMemoryError noThread) {
                heap.trim();
            }
        }
    }

    public static Block allocateZeros(long bytes) {
        return allocate(bytes, true);
    }

    /** Gets unclosed tensors collected if they have piled up. Call it, with no lock held, before making a tensor. */
    public static void collectIfDue() {
        Collector.collectIfDue();
    }

    private static Block allocate(long bytes, boolean zeroed) {
        SharedHeap heap = SharedHeap.instance();
        if (heap == null) {
            return Block.wrap(Arena.ofAuto().allocate(bytes, 1 << MIN_SHIFT));
        }
        try {
            Block block = allocate(heap, bytes, zeroed, RESERVE_BYTES);
            heap.trim();
            return block;
        } catch (IOException scarce) {
            return allocateFromReserve(heap, bytes, zeroed);
        }
    }

    private static Block allocateFromReserve(SharedHeap heap, long bytes, boolean zeroed) {
        boolean collects = FROM_RESERVE.addAndGet(bytes) > RESERVE_BYTES / 4;
        while (true) {
            if (collects) {
                FROM_RESERVE.set(0);
                Collector.collect();
                Collector.awaitCleaner(heap::trimAll);
                Arrays.stream(POOLS).forEach(pool -> pool.shrink(heap));
                heap.trimAll();
            }
            try {
                return allocate(heap, bytes, zeroed, 0);
            } catch (IOException e) {
                if (collects) {
                    throw new OutOfMemoryError("cannot allocate " + bytes + " bytes for a tensor: " + e.getMessage());
                }
                collects = true;
            }
        }
    }

    private static Block allocate(SharedHeap heap, long bytes, boolean zeroed, long reserveBytes) throws IOException {
        if (bytes > 1 << MAX_SHIFT) {
            return heap.allocate(bytes, zeroed, reserveBytes);
        }
        Pool pool = POOLS[shift(bytes)];
        long offset = pool.take(heap, reserveBytes);
        MemorySegment memory = heap.memory().asSlice(offset, bytes);
        return new Block(zeroed ? memory.fill((byte) 0) : memory, offset, pool.blockBytes);
    }

    @NotInlined
    static void free(long offset, long capacity) {
        SharedHeap heap = SharedHeap.instance();
        if (capacity <= 1 << MAX_SHIFT) {
            POOLS[shift(capacity)].give(offset);
        } else if (heap != null) {
            heap.free(offset, capacity);
        }
    }

    /** Frees a block whose place must not be used again. A small one shares its pages, so those stay. */
    static void retire(long offset, long capacity) {
        SharedHeap heap = SharedHeap.instance();
        if (capacity > 1 << MAX_SHIFT && heap != null) {
            heap.retire(offset, capacity);
        }
    }

    private static int shift(long bytes) {
        return Long.SIZE - Long.numberOfLeadingZeros(Math.max(bytes, 1 << MIN_SHIFT) - 1);
    }
}
