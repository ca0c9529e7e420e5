package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.internal.os.MissingPages;
import java.lang.foreign.MemorySegment;

/** The copy that messages go through. */
public final class Bytes {
    private static final Class<?> NATIVE = MemorySegment.NULL.getClass();
    private static final MemorySegment.Scope FOREVER = MemorySegment.NULL.scope();

    private Bytes() {}

    /** Returns whether memory is native, and no arena can close it. */
    @SuppressWarnings("ReferenceEquality")
    public static boolean isStable(MemorySegment memory) {
        // Knowing the class, the compiler makes the same short code whatever other segments it has seen here.
        return memory.getClass() == NATIVE && memory.scope() == FOREVER;
    }

    /** Copies like {@link MemorySegment#copy(MemorySegment, long, MemorySegment, long, long)}. */
    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        // The overload without layouts is inlined with four loops, which multiplies the time that the compiler needs.
        MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
        MissingPages.report();
    }
}
