package io.rankwire.internal.os;

import java.io.IOException;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/**
 * The C library's copy, for bytes that will not stay in the cache. Above a size that the launcher lowers, glibc stores past
 * the cache, and so need not first read the bytes that it replaces. Java has no such store.
 */
public final class LongCopy {
    /** Its error state is never read, so threads can share it. */
    private static final Libc.@Nullable Function MEMMOVE = find();

    private LongCopy() {}

    private static Libc.@Nullable Function find() {
        try {
            return new Libc.Function("memmove", Arena.global());
        } catch (IOException absent) {
            return null;
        }
    }

    /** Copies between addresses that the caller has checked. Returns false, with nothing done, if it cannot be called. */
    public static boolean copy(long from, long to, long bytes) {
        try {
            return MEMMOVE != null && MEMMOVE.invoke(to, from, bytes, 0, 0, 0) == to;
        } catch (IOException e) {
            return false;
        }
    }
}
