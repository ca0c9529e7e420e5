package io.rankwire.internal.device;

/** One CUDA device, for any thread. A call that the driver refuses throws {@link DeviceFault}. */
public interface Gpu {
    int index();

    /** Returns its model and memory. */
    String describe();

    /**
     * Returns memory that is not initialised. This may wait for the device, so no engine's lock may be held.
     *
     * @param collect frees what the program has dropped, as the last resort before running out of memory
     */
    DeviceMemory allocate(long bytes, Runnable collect);

    /** Returns memory that somebody else frees, or throws {@link IllegalArgumentException} if it is not on this GPU. */
    DeviceMemory wrap(long address, long bytes);

    /** Returns an idle chunk, without waiting. */
    Chunk chunk();

    /** Returns the default backend's mover for a rank. It serves all the GPUs of this process. */
    Mover mover(Mover.Host host);
}
