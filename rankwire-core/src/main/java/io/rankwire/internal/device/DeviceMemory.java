package io.rankwire.internal.device;

/** Memory on a GPU, which the host cannot read. */
public interface DeviceMemory {
    Gpu gpu();

    long address();

    /** Holds later {@linkplain #mark marks} on these bytes back until the work that is now on a stream has finished. */
    void orderAfter(long stream);

    /** Returns a mark that stands for the calls of {@link #orderAfter} so far. */
    long mark();

    /** Returns whether none of the program's own work on it is left to wait for, up to a mark. Never waits or throws. */
    boolean isReady(long mark);

    /** Throws a {@link DeviceFault} if the driver could not tell whether that work has finished. So does every copy. */
    void checkUsable();

    /** Copies from memory on any GPU that does not overlap the target, and returns when that has finished. */
    void copyFrom(long offset, DeviceMemory source, long sourceOffset, long bytes);

    /** Gives it back to whoever owns it, without waiting. */
    void free();
}
