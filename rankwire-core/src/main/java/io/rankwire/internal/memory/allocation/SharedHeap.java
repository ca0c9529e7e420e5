package io.rankwire.internal.memory.allocation;

import io.rankwire.internal.os.Host;
import io.rankwire.internal.os.MemoryLimit;
import io.rankwire.internal.os.SharedFile;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The process's one sparse shared file, in which all tensors live. A peer maps it once and can then reach any tensor by
 * its offset. Only allocated pages take memory.
 *
 * <p>Fresh pages cost several times as much as copying them, so recently freed blocks are kept for reuse, up to a limit.
 */
public final class SharedHeap {
    /** A multiple of every page size that Linux uses. */
    private static final long GRAIN_BYTES = 64 << 10;

    /** A rank maps the heaps of all the ranks on its host, and a process has room for about 250 of this size. */
    private static final long MAX_BYTES = 512L << 30;

    /** A multiple of a huge page. */
    private static final long COMMIT_BYTES = 32 << 20;

    private static final long CACHE_BYTES = MemoryLimit.fit(256L << 20, 16);

    private static final @Nullable SharedHeap INSTANCE;
    private static final @Nullable String OBSTACLE;

    static {
        SharedHeap heap = null;
        String obstacle = null;
        try {
            // Twice the machine's memory, so that fragmentation of the addresses is never what runs out.
            long machineBytes = Host.memoryBytes();
            long bytes = Math.min(MAX_BYTES, 2 * machineBytes / GRAIN_BYTES * GRAIN_BYTES);
            heap = new SharedHeap(SharedFile.create("heap", bytes), machineBytes);
        } catch (IOException e) {
            obstacle = e.getMessage();
        }
        INSTANCE = heap;
        OBSTACLE = obstacle;
    }

    /** No record, since linking a record's hashCode would cost each rank 20 ms. */
    private static final class Idle implements BlockCache.Entry {
        private final long offset;
        private final long capacity;

        Idle(long offset, long capacity) {
            this.offset = offset;
            this.capacity = capacity;
        }

        @Override
        public long capacity() {
            return capacity;
        }
    }

    private final SharedFile file;
    private final long machineBytes;
    private final FreeRanges unused;
    private final ReentrantLock trimming = new ReentrantLock();
    private final BlockCache<Idle> cache = new BlockCache<>(GRAIN_BYTES, CACHE_BYTES);

    private SharedHeap(SharedFile file, long machineBytes) {
        this.file = file;
        this.machineBytes = machineBytes;
        this.unused = new FreeRanges(file.memory().byteSize());
    }

    /** Returns the heap, or null if this process cannot have one. */
    public static @Nullable SharedHeap instance() {
        return INSTANCE;
    }

    /** Returns why this process has no shared heap, if it has none. */
    public static Optional<String> obstacle() {
        return Optional.ofNullable(OBSTACLE);
    }

    public MemorySegment memory() {
        return file.memory();
    }

    public SharedFile.Address address() {
        return file.address();
    }

    /** Returns a block, unless fresh pages for it would leave less than a reserve of the container's memory. */
    Block allocate(long bytes, boolean zeroed, long reserveBytes) throws IOException {
        if (bytes > Math.min(MAX_BYTES, machineBytes)) {
            throw new IOException(
                    "that is more memory than this machine has, or than the 512 GiB of a process's tensors");
        }
        long capacity = cache.capacityFor(bytes);
        Idle idle = cache.take(capacity);
        long offset = idle != null ? idle.offset : commit(capacity, reserveBytes);
        MemorySegment memory = memory().asSlice(offset, bytes);
        return new Block(zeroed && idle != null ? memory.fill((byte) 0) : memory, offset, capacity);
    }

    /** Returns a recently freed block, if one fits. */
    @Nullable
    Block reuse(long bytes) {
        Idle idle = cache.take(cache.capacityFor(bytes));
        return idle == null ? null : new Block(memory().asSlice(idle.offset, bytes), idle.offset, idle.capacity);
    }

    private long commit(long capacity, long reserveBytes) throws IOException {
        checkRoom(capacity + reserveBytes);
        // The machine's figure misses caches such as that of ZFS, so it is only a reason to collect garbage.
        if (reserveBytes > 0
                && capacity > Allocator.QUICK_BYTES
                && !MemoryLimit.machineHasRoomFor(capacity + reserveBytes)) {
            throw new IOException("this machine is short of memory");
        }
        long offset;
        synchronized (this) {
            offset = unused.take(capacity);
        }
        if (offset == FreeRanges.NONE) {
            throw new IOException("open tensors already take all of this machine's memory");
        }
        try {
            // Ranks allocate in step, and each would find room for all of its tensor at first.
            for (long from = offset, end = offset + capacity; from < end; ) {
                long to = Math.min(end, (from / COMMIT_BYTES + 1) * COMMIT_BYTES);
                file.commit(from, to - from);
                from = to;
                if (from < end) {
                    checkRoom(end - from + reserveBytes);
                }
            }
        } catch (IOException e) {
            discard(new Idle(offset, capacity));
            throw e;
        }
        return offset;
    }

    private static void checkRoom(long bytes) throws IOException {
        MemoryLimit limit = MemoryLimit.OF_PROCESS.orElse(null);
        if (limit != null && !limit.hasRoomFor(bytes)) {
            throw new IOException("that would pass the container's memory limit of " + (limit.bytes() >> 20)
                    + " MiB; close tensors that are no longer needed, or raise the limit");
        }
    }

    /** Takes a block back, and keeps its pages until the next {@link #trim}. */
    void free(long offset, long capacity) {
        cache.add(new Idle(offset, capacity));
    }

    /** Returns whether it keeps too much, and nobody is seeing to that. */
    boolean needsTrimming() {
        return cache.isOverfull() && !trimming.isLocked();
    }

    /** Leaves the work to another thread that is at it. */
    void trim() {
        if (cache.isOverfull() && trimming.tryLock()) {
            trimAndUnlock(CACHE_BYTES);
        }
    }

    /** Returns all idle blocks to the system, and waits for those that are on their way. */
    void trimAll() {
        trimming.lock();
        trimAndUnlock(0);
    }

    private void trimAndUnlock(long keptBytes) {
        try {
            for (Idle oldest = cache.evict(keptBytes); oldest != null; oldest = cache.evict(keptBytes)) {
                discard(oldest);
            }
        } finally {
            trimming.unlock();
        }
    }

    /** Returns a block's pages to the system, and never hands its place out again. */
    void retire(long offset, long capacity) {
        try {
            file.discard(offset, capacity);
        } catch (IOException e) {
            // Then they stay until the process ends.
        }
    }

    private void discard(Idle block) {
        try {
            file.discard(block.offset, block.capacity);
        } catch (IOException e) {
            // Unused ranges are trusted to read as zeros.
            memory().asSlice(block.offset, block.capacity).fill((byte) 0);
        }
        synchronized (this) {
            unused.give(block.offset, block.capacity);
        }
    }
}
