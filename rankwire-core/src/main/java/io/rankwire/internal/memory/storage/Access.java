package io.rankwire.internal.memory.storage;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Leave for the program to touch a byte range. The storage is not freed until this is closed.
 *
 * @param from where the range starts in the storage
 * @param mirror host memory that stands in for a range on a GPU
 */
public record Access(
        Storage storage, long from, long bytes, @Nullable Block mirror) implements AutoCloseable {
    /** Returns an access through a mirror, which holds the present values if they are to be read. */
    Access mirrored(boolean reads) {
        Access mirrored = this;
        try {
            mirrored = new Access(storage, from, bytes, Allocator.allocate(bytes));
            if (reads && mirrored.mirror != null) {
                storage.block().copyTo(from, mirrored.mirror, 0, bytes);
            }
            return mirrored;
        } catch (RuntimeException | Error e) {
            mirrored.close();
            throw e;
        }
    }

    /** Returns memory in which the range starts at {@link #offset}. */
    public MemorySegment memory() {
        return (mirror != null ? mirror : storage.block()).memory();
    }

    public long offset() {
        return mirror != null ? 0 : from;
    }

    /** Declares that the whole range holds new values, which clears what failed receives left there. */
    public void overwritten() {
        if (mirror != null) {
            mirror.copyTo(0, storage.block(), from, bytes);
        }
        storage.overwritten(from, from + bytes);
    }

    @Override
    public void close() {
        if (mirror != null) {
            mirror.free();
        }
        storage.unpin();
    }
}
