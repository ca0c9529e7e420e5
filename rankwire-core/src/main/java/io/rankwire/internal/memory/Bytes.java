package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/** The copy that messages go through. */
public final class Bytes {
    private static final MemorySegment.Scope FOREVER = MemorySegment.NULL.scope();

    private Bytes() {}

    /** Returns whether memory is native, and no arena can close it. */
    public static boolean isStable(MemorySegment memory) {
        return memory.isNative() && memory.scope().equals(FOREVER);
    }

    /**
     * Copies like {@link MemorySegment#copy(MemorySegment, long, MemorySegment, long, long)}. That overload is inlined with
     * four loops for short copies, which multiplies the time that the compiler needs for every path that moves a message.
     */
    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
    }
}
