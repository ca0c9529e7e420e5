package io.rankwire.internal.memory;

import java.lang.foreign.MemorySegment;

/** A piece of memory: from the {@link SharedHeap}, which peers on this host can reach, or from anywhere else. */
public final class Block {
    public static final long NOT_SHARED = -1;

    private final MemorySegment memory;
    private final long sharedOffset;
    private final long capacity;
    private volatile boolean forfeited;

    Block(MemorySegment memory, long sharedOffset, long capacity) {
        this.memory = memory;
        this.sharedOffset = sharedOffset;
        this.capacity = capacity;
    }

    /** Returns a block over memory that somebody else frees. */
    public static Block wrap(MemorySegment memory) {
        return new Block(memory, NOT_SHARED, 0);
    }

    public MemorySegment memory() {
        return memory;
    }

    public boolean isShared() {
        return sharedOffset != NOT_SHARED;
    }

    /** Returns where a byte of this block lies in the shared heap, or {@link #NOT_SHARED}. */
    public long sharedOffset(long offset) {
        return isShared() ? sharedOffset + offset : NOT_SHARED;
    }

    long capacity() {
        return capacity;
    }

    /** Gives the block up for good, because a peer that cannot be reached may still write to it. */
    public void forfeit() {
        forfeited = true;
    }

    boolean isForfeited() {
        return forfeited;
    }

    /** Frees the block. Its one owner calls this once. */
    public void free() {
        if (isShared() && !forfeited) {
            Allocator.free(sharedOffset, capacity);
        }
    }
}
