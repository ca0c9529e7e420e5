package io.rankwire.internal.os;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Reports an access to a mapped file that has been cut short. Compiled code skips such an access and runs on, and the JVM
 * throws only when a method next returns. Once methods are inlined, that may be after a peer has been given the bytes.
 */
public final class MissingPages {
    /** Not final, so that the compiler cannot inline the call and drop its return. */
    @SuppressWarnings("FieldCanBeFinal")
    private static MethodHandle nothing = MethodHandles.empty(MethodType.methodType(void.class));

    private MissingPages() {}

    /** Throws the {@link InternalError} that an earlier access by this thread has left pending, if there is one. */
    public static void report() {
        try {
            nothing.invokeExact();
        } catch (Throwable e) {
            throw OutOfLine.rethrow(e);
        }
    }
}
