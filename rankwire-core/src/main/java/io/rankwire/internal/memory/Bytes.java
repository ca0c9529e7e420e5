package io.rankwire.internal.memory;

import static io.rankwire.internal.memory.Addresses.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.rankwire.internal.os.MissingPages;
import java.lang.foreign.MemorySegment;

/** The copy that messages go through. */
public final class Bytes {
    private static final Class<?> NATIVE = MemorySegment.NULL.getClass();
    private static final MemorySegment.Scope FOREVER = MemorySegment.NULL.scope();
    private static final int MAX_SHORT_BYTES = 4 * Long.BYTES;

    private Bytes() {}

    /** Returns whether memory is native, and no arena can close it. */
    @SuppressWarnings("ReferenceEquality")
    public static boolean isStable(MemorySegment memory) {
        // Knowing the class, the compiler makes the same short code whatever other segments it has seen here.
        return memory.getClass() == NATIVE && memory.scope() == FOREVER;
    }

    /** Copies like {@link MemorySegment#copy(MemorySegment, long, MemorySegment, long, long)}. */
    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        if (Addresses.USABLE
                && bytes >= Integer.BYTES
                && bytes <= MAX_SHORT_BYTES
                && isPlain(from, fromOffset, to, toOffset, bytes)) {
            copyShort(from.address() + fromOffset, to.address() + toOffset, (int) bytes);
            MissingPages.report();
        } else {
            copyAny(from, fromOffset, to, toOffset, bytes);
        }
    }

    /** Returns whether a copy can go by addresses, because no check of the segments could fail. */
    private static boolean isPlain(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        return isStable(from)
                && isStable(to)
                && holds(from, fromOffset, bytes)
                && holds(to, toOffset, bytes)
                && !to.isReadOnly();
    }

    private static boolean holds(MemorySegment memory, long offset, long bytes) {
        return offset >= 0 && offset <= memory.byteSize() - bytes;
    }

    /** Words from both ends meet or overlap in the middle. All are loaded first, so the two ranges may overlap too. */
    private static void copyShort(long from, long to, int bytes) {
        if (bytes < Long.BYTES) {
            int last = bytes - Integer.BYTES;
            int a = ALL.get(JAVA_INT_UNALIGNED, from);
            int b = ALL.get(JAVA_INT_UNALIGNED, from + last);
            ALL.set(JAVA_INT_UNALIGNED, to, a);
            ALL.set(JAVA_INT_UNALIGNED, to + last, b);
            return;
        }
        int last = bytes - Long.BYTES;
        int second = Math.min(Long.BYTES, last);
        long a = ALL.get(JAVA_LONG_UNALIGNED, from);
        long b = ALL.get(JAVA_LONG_UNALIGNED, from + second);
        long c = ALL.get(JAVA_LONG_UNALIGNED, from + last - second);
        long d = ALL.get(JAVA_LONG_UNALIGNED, from + last);
        ALL.set(JAVA_LONG_UNALIGNED, to, a);
        ALL.set(JAVA_LONG_UNALIGNED, to + second, b);
        ALL.set(JAVA_LONG_UNALIGNED, to + last - second, c);
        ALL.set(JAVA_LONG_UNALIGNED, to + last, d);
    }

    /** The overload without layouts is inlined with four loops, which multiplies the time that the compiler needs. */
    private static void copyAny(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
        MissingPages.report();
    }
}
