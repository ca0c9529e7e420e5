package io.rankwire.internal.transport;

import java.lang.foreign.MemorySegment;

/** A socket's ways to move bulk bytes with a copy fewer than its channel needs. It may refuse them at any time. */
interface Shortcuts extends Link.ArrayReader {
    /** Returns whether the channel itself may be given a tensor's native memory, which can vanish during the call. */
    default boolean passesNativeMemory() {
        return true;
    }

    /** Learns of bulk bytes that are about to pass, in either direction. */
    void expect(int bytes);

    /** Does what {@link Link#referable} says. */
    long referable(long bytes);

    /** Gives the socket bytes of the shared heap by reference. Returns how many it has taken, or {@link Link#REFUSED}. */
    int refer(MemorySegment source, long offset, int bytes);

    /** Returns whether so many bytes of an array are worth writing in place. */
    boolean writesInPlace(long bytes);

    /** Writes bytes of an array. Returns how many the socket has taken, or {@link Link#REFUSED}. */
    int write(MemorySegment array, long offset, int bytes);
}
