package io.rankwire.internal.os;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * For a copy that must not be inlined, which a call through a handle in a field that is not final never is. Its return then reports
 * {@link MissingPages}. And it is compiled once, not again with each caller and whenever the program turns to another kind of segment.
 */
public final class OutOfLine {
    private OutOfLine() {}

    /** Returns a static method of the lookup's own class, which has no result. */
    public static MethodHandle find(MethodHandles.Lookup lookup, String name, Class<?>... parameters) {
        try {
            return lookup.findStatic(lookup.lookupClass(), name, MethodType.methodType(void.class, parameters));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    /** Throws what such a method has thrown, which is never a checked exception. */
    public static AssertionError rethrow(Throwable thrown) {
        if (thrown instanceof RuntimeException e) {
            throw e;
        } else if (thrown instanceof Error e) {
            throw e;
        }
        return new AssertionError(thrown);
    }
}
