package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.os.OutOfLine;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** The copy that messages go through. */
public final class Bytes {
    private static final Class<?> NATIVE = MemorySegment.NULL.getClass();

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

    /**
     * The JDK's copy makes several virtual calls on each segment, which cost more than a small message's bytes once a program has used a few
     * kinds. The test of the classes lets the compiler drop them. The overload without layouts would be inlined with four loops.
     */
    @SuppressWarnings("UnusedMethod")
    private static void copyBytes(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        if (from.getClass() == NATIVE && to.getClass() == NATIVE) {
            MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
        } else {
            copyOtherKinds(from, fromOffset, to, toOffset, bytes);
        }
    }

    @NotInlined
    private static void copyOtherKinds(
            MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
    }
}
