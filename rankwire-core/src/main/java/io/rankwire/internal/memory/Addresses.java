package io.rankwire.internal.memory;

import io.rankwire.internal.os.Host;
import java.lang.foreign.MemorySegment;

/**
 * All of memory as one constant segment. The compiler reduces an access through it to about three instructions, where any
 * other segment or buffer takes twenty. Whoever uses it checks the bounds, and keeps the memory mapped.
 */
final class Addresses {
    /** Asking draws any warning about native access, so making the segment draws none. */
    static final boolean USABLE = Host.hasNativeAccess();

    @SuppressWarnings("restricted")
    static final MemorySegment ALL = USABLE ? MemorySegment.NULL.reinterpret(Long.MAX_VALUE) : MemorySegment.NULL;

    private Addresses() {}
}
