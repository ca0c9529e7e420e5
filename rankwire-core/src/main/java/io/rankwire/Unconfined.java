package io.rankwire;

import io.rankwire.internal.memory.storage.Region;

/**
 * A stand-in for a tensor during a blocking call. The background thread may move the bytes, so a tensor over a confined
 * arena is copied to and from memory that any thread can touch. Any other tensor stands in for itself.
 */
record Unconfined(Region original, Region region) implements AutoCloseable {
    /** Returns a stand-in, which holds the tensor's values if the call reads them. */
    static Unconfined of(Region original, boolean reads) {
        if (!original.storage().isConfined()) {
            return new Unconfined(original, original);
        }
        original.storage().checkUsable();
        if (!original.storage().block().memory().isAccessibleBy(Thread.currentThread())) {
            throw new IllegalArgumentException(original + " wraps memory that is confined to another thread");
        }
        Region copy = Region.allocate(original.dtype(), original.shape());
        if (reads) {
            copy.copyFrom(original);
        }
        return new Unconfined(original, copy);
    }

    /** Gives the tensor the values that the call wrote. */
    void copyBack() {
        if (original.storage().isConfined()) {
            original.copyFrom(region);
        }
    }

    @Override
    public void close() {
        if (original.storage().isConfined()) {
            region.storage().close();
        }
    }
}
