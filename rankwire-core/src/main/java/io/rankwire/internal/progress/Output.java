package io.rankwire.internal.progress;

/** The sending side of a connection. */
public interface Output {
    /** Returns whether what is sent waits in this process for a {@link #flush}, which then costs a system call. */
    boolean isBuffered();

    /** Pushes out what was sent, and wakes the peer if it sleeps. Returns false if some is left. */
    boolean flush();
}
