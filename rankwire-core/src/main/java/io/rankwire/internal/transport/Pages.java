package io.rankwire.internal.transport;

import java.lang.foreign.MemorySegment;

/** A socket's way to take bytes of the shared heap by reference, as {@link Link#referBulk} describes. */
interface Pages {
    /** What {@link #send} returns if the bytes have to be written after all. */
    int REFUSED = -1;

    /** Does what {@link Link#referable} says. */
    long referable(long bytes);

    /** Returns how many bytes the socket has taken, or {@link #REFUSED}. */
    int send(MemorySegment source, long offset, int bytes);
}
