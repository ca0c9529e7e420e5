package io.rankwire.internal.memory.allocation;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/**
 * Freed blocks that are kept for reuse, since fresh memory is slow to get, on the host and on a GPU alike. It only keeps the
 * books: its owner evicts what is over the limit, and gives that back to the system. Any thread may call it.
 */
public final class BlockCache<T extends BlockCache.Entry> {
    private static final int SIZES_PER_DOUBLING = 16;

    /** A freed block. */
    public interface Entry {
        long capacity();

        default boolean isReusable() {
            return true;
        }

        default boolean isEvictable() {
            return true;
        }
    }

    private final long grainBytes;
    private final long limitBytes;
    private final SequencedSet<T> byAge = new LinkedHashSet<>();
    private final Map<Long, SequencedSet<T>> byCapacity = new HashMap<>();

    /** The block that was freed last. A loop takes it again and again, so it is filed only when another comes. */
    private @Nullable T latest;

    private volatile long heldBytes;

    public BlockCache(long grainBytes, long limitBytes) {
        this.grainBytes = grainBytes;
        this.limitBytes = limitBytes;
    }

    /** Rounds a size up to one of few, so that a freed block is likely to fit a later request. */
    public long capacityFor(long bytes) {
        long step = Math.max(grainBytes, Long.highestOneBit(bytes) / SIZES_PER_DOUBLING);
        return Math.ceilDiv(bytes, step) * step;
    }

    public synchronized void add(T block) {
        fileLatest();
        latest = block;
        heldBytes = heldBytes + block.capacity();
    }

    private void fileLatest() {
        T block = latest;
        if (block == null) {
            return;
        }
        latest = null;
        if (block.capacity() > limitBytes) {
            // It goes first, and does not drive the others out.
            byAge.addFirst(block);
        } else {
            byAge.addLast(block);
        }
        sized(block.capacity()).addLast(block);
    }

    /** Takes out the reusable block of a capacity that was freed last, if there is one. */
    public synchronized @Nullable T take(long capacity) {
        T block = latest;
        if (block == null || block.capacity() != capacity || !block.isReusable()) {
            return takeFiled(capacity);
        }
        latest = null;
        heldBytes = heldBytes - capacity;
        return block;
    }

    private @Nullable T takeFiled(long capacity) {
        for (T block : sized(capacity).reversed()) {
            if (block.isReusable()) {
                return remove(block);
            }
        }
        return null;
    }

    /** Takes out the oldest evictable block, unless no more than the given number of bytes is held. */
    public synchronized @Nullable T evict(long keptBytes) {
        if (heldBytes > keptBytes) {
            fileLatest();
            for (T block : byAge) {
                if (block.isEvictable()) {
                    return remove(block);
                }
            }
        }
        return null;
    }

    public boolean isOverfull() {
        return heldBytes > limitBytes;
    }

    public boolean isEmpty() {
        return heldBytes == 0;
    }

    private SequencedSet<T> sized(long capacity) {
        return byCapacity.computeIfAbsent(capacity, _ -> new LinkedHashSet<>());
    }

    private synchronized T remove(T block) {
        byAge.remove(block);
        sized(block.capacity()).remove(block);
        heldBytes = heldBytes - block.capacity();
        return block;
    }
}
