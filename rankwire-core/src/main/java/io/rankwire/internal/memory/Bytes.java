package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.internal.os.OutOfLine;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** The copy that messages go through. */
public final class Bytes {

    @SuppressWarnings("FieldCanBeFinal")
    private static MethodHandle copier = OutOfLine.find(
            MethodHandles.lookup(),
            "copyBytes",
            MemorySegment.class,
            long.class,
            MemorySegment.class,
            long.class,
            long.class);

    private Bytes() {}

    /** Copies like {@link MemorySegment#copy(MemorySegment, long, MemorySegment, long, long)}. */
    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        try {
            copier.invokeExact(from, fromOffset, to, toOffset, bytes);
        } catch (Throwable e) {
            throw OutOfLine.rethrow(e);
        }
    }

    @SuppressWarnings("UnusedMethod")
    private static void copyBytes(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        // The overload without layouts is inlined with four loops, which multiplies the time that the compiler needs.
        MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
    }
}
