package io.rankwire.internal.memory.allocation;

import io.rankwire.internal.device.DeviceMemory;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.memory.Bytes;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A piece of memory: from the {@link SharedHeap}, which peers on this host can reach, from a GPU, or from anywhere else. */
public final class Block {
    public static final long NOT_SHARED = -1;

    private final MemorySegment memory;
    private final long sharedOffset;
    private final long capacity;
    private final @Nullable DeviceMemory device;
    /** The block that owns the memory, which is this one unless it is a {@link #part}. */
    private Block whole = this;

    private volatile boolean forfeited;

    Block(MemorySegment memory, long sharedOffset, long capacity) {
        this.memory = memory;
        this.sharedOffset = sharedOffset;
        this.capacity = capacity;
        this.device = null;
    }

    Block(DeviceMemory device, long capacity) {
        this.memory = MemorySegment.NULL;
        this.sharedOffset = NOT_SHARED;
        this.capacity = capacity;
        this.device = device;
    }

    /** Returns a block over memory that somebody else frees. */
    public static Block wrap(MemorySegment memory) {
        return new Block(memory, NOT_SHARED, 0);
    }

    /** Like {@link #wrap(MemorySegment)}, for memory on a GPU. */
    public static Block wrap(DeviceMemory memory) {
        return new Block(memory, 0);
    }

    /** Returns a block over native memory within this one. It is never freed, and must not outlive this one. */
    public Block part(MemorySegment within) {
        Block part = new Block(within, sharedOffset(within.address() - memory.address()), 0);
        part.whole = this;
        return part;
    }

    /** Returns whether native memory lies within it. */
    public boolean contains(MemorySegment other) {
        long offset = other.address() - memory.address();
        return offset >= 0 && offset <= memory.byteSize() - other.byteSize();
    }

    /** Returns the memory. That of a block on a GPU is empty, so no mistake can make the host touch a device pointer. */
    public MemorySegment memory() {
        return memory;
    }

    public boolean isOnDevice() {
        return device != null;
    }

    public DeviceMemory device() {
        return Objects.requireNonNull(device);
    }

    /** Returns where a byte of a block on a GPU lies. */
    public Place place(long offset) {
        return new Place(device(), offset);
    }

    /** Returns a {@linkplain DeviceMemory#mark mark} of the program's work on it so far. The mark 0 stands for none. */
    public long mark() {
        return device == null ? 0 : device.mark();
    }

    /** Returns whether the program's work on it has finished, up to a mark. */
    public boolean isReady(long mark) {
        return device == null || device.isReady(mark);
    }

    /** Returns the address of native memory, or of memory on a GPU. */
    public long address() {
        return device == null ? memory.address() : place(0).address();
    }

    public boolean isShared() {
        return sharedOffset != NOT_SHARED;
    }

    /** Returns where a byte of this block lies in the shared heap, or {@link #NOT_SHARED}. */
    public long sharedOffset(long offset) {
        return isShared() ? sharedOffset + offset : NOT_SHARED;
    }

    public long capacity() {
        return capacity;
    }

    /** Copies some bytes to another block, on the host or on a GPU, and returns when that has finished. The ranges may overlap. */
    public void copyTo(long offset, Block target, long targetOffset, long bytes) {
        if (isOnDevice() || target.isOnDevice()) {
            DeviceBlocks.copy(this, offset, target, targetOffset, bytes);
        } else {
            Bytes.copy(memory, offset, target.memory, targetOffset, bytes);
        }
    }

    /** Keeps the block from being used again, because a peer that cannot be reached may still write to it. */
    public void forfeit() {
        whole.forfeited = true;
    }

    public boolean isForfeited() {
        return whole.forfeited;
    }

    /** Frees the block. Its one owner calls this once. */
    public void free() {
        if (isShared() && forfeited) {
            Allocator.retire(sharedOffset, capacity);
        } else if (isShared()) {
            Allocator.free(sharedOffset, capacity);
        } else if (device != null) {
            device.free();
        }
    }
}
