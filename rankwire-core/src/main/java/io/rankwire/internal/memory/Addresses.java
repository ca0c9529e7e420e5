package io.rankwire.internal.memory;

import java.lang.foreign.MemorySegment;

/**
 * All of memory as one constant segment. The compiler reduces an access through it to about three instructions, where any
 * other segment or buffer takes twenty. Whoever uses it checks the bounds, and keeps the memory mapped.
 */
final class Addresses {
    /** The heap shows that native access is allowed, and has already drawn any warning about it. */
    static final boolean USABLE = SharedHeap.instance() != null;

    @SuppressWarnings("restricted")
    static final MemorySegment ALL = USABLE ? MemorySegment.NULL.reinterpret(Long.MAX_VALUE) : MemorySegment.NULL;

    private Addresses() {}
}
