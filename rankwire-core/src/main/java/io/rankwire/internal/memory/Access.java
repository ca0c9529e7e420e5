package io.rankwire.internal.memory;

import java.lang.foreign.MemorySegment;

/** Leave for the program to touch a byte range. The storage is not freed until this is closed. */
public record Access(Storage storage, long offset, long bytes) implements AutoCloseable {
    /** Returns the whole storage; the range starts at {@link #offset}. */
    public MemorySegment memory() {
        return storage.block().memory();
    }

    /** Declares that the whole range holds new values, which clears what failed receives left there. */
    public void overwritten() {
        storage.overwritten(offset, offset + bytes);
    }

    @Override
    public void close() {
        storage.unpin();
    }
}
