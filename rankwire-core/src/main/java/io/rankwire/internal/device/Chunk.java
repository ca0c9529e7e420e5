package io.rankwire.internal.device;

import java.lang.foreign.MemorySegment;

/** Pinned host memory, with at most one copy to or from a GPU under way. For one thread at a time. */
public interface Chunk {
    /** A copy of this size takes several times as long as starting it does. */
    int BYTES = 1 << 20;

    /** How many one stream of bytes holds at most, so that the GPU copies some while the host works on another. */
    int PER_STREAM = 4;

    MemorySegment memory();

    /** Starts to fill the first bytes of the chunk from the GPU. */
    void download(DeviceMemory source, long offset, int bytes);

    /** Starts to copy the first bytes of the chunk to the GPU. */
    void upload(DeviceMemory target, long offset, int bytes);

    boolean isIdle();

    /** Waits for the copy. It never queues behind the program's work or a peer's, so this is short. */
    void await();

    /** Returns it to its pool, after its copy has ended. Never throws. */
    void release();
}
