package io.rankwire.internal.collective;

/** Tells where in the program a thread has made its call. */
public interface SourceLines {
    /** Returns the program's line at which a thread is, such as {@code Ring.java:14}, or nothing if that is unknown. */
    String callSite(Thread thread);

    /** Returns whether {@link #callSite} will know a thread's line only once that thread has slept in its wait. */
    default boolean isCallSitePending(Thread thread) {
        return false;
    }
}
