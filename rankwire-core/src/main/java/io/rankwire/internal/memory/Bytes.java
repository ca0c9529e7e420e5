package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.internal.os.MissingPages;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** The copy that messages go through. */
public final class Bytes {

    /**
     * Not final, so that the compiler cannot inline the copy. Its return then reports {@link MissingPages}. And it is compiled
     * once, not again with each caller and whenever the program turns to another kind of segment.
     */
    @SuppressWarnings("FieldCanBeFinal")
    private static MethodHandle copier = findCopier();

    private Bytes() {}

    private static MethodHandle findCopier() {
        try {
            return MethodHandles.lookup()
                    .findStatic(
                            Bytes.class,
                            "copyBytes",
                            MethodType.methodType(
                                    void.class,
                                    MemorySegment.class,
                                    long.class,
                                    MemorySegment.class,
                                    long.class,
                                    long.class));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    /** Copies like {@link MemorySegment#copy(MemorySegment, long, MemorySegment, long, long)}. */
    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        try {
            copier.invokeExact(from, fromOffset, to, toOffset, bytes);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    @SuppressWarnings("UnusedMethod")
    private static void copyBytes(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        // The overload without layouts is inlined with four loops, which multiplies the time that the compiler needs.
        MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
    }
}
