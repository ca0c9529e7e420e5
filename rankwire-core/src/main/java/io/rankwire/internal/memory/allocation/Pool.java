package io.rankwire.internal.memory.allocation;

import io.rankwire.internal.memory.SpinLock;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;

/** The free small blocks of one size, which are cut from slabs of the heap. */
final class Pool extends SpinLock {
    private static final long SLAB_BYTES = 256 << 10;

    final long blockBytes;
    private final Set<Long> slabs = new HashSet<>(0);
    private long[] offsets = new long[0];
    private int size;

    Pool(long blockBytes) {
        this.blockBytes = blockBytes;
    }

    long take(SharedHeap heap, long reserveBytes) throws IOException {
        lock();
        try {
            if (size == 0) {
                addSlab(heap.allocate(SLAB_BYTES, false, reserveBytes).sharedOffset(0));
            }
            return offsets[--size];
        } finally {
            unlock();
        }
    }

    private void addSlab(long slab) {
        slabs.add(slab);
        for (long offset = SLAB_BYTES - blockBytes; offset >= 0; offset -= blockBytes) {
            push(slab + offset);
        }
    }

    void give(long offset) {
        lock();
        try {
            push(offset);
        } finally {
            unlock();
        }
    }

    private void push(long offset) {
        if (size == offsets.length) {
            offsets = Arrays.copyOf(offsets, Math.max(16, 2 * size));
        }
        offsets[size++] = offset;
    }

    /** Gives the heap the slabs of which no block is in use. That takes a sort, so it is for when memory is short. */
    void shrink(SharedHeap heap) {
        int perSlab = (int) (SLAB_BYTES / blockBytes);
        lock();
        try {
            Arrays.sort(offsets, 0, size);
            int kept = 0;
            for (int first = 0; first < size; ) {
                long offset = offsets[first];
                int last = first + perSlab - 1;
                if (last < size && offsets[last] == offset + SLAB_BYTES - blockBytes && slabs.remove(offset)) {
                    heap.free(offset, SLAB_BYTES);
                    first += perSlab;
                } else {
                    offsets[kept++] = offsets[first++];
                }
            }
            size = kept;
        } finally {
            unlock();
        }
    }
}
