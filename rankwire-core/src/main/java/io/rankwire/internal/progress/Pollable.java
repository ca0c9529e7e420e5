package io.rankwire.internal.progress;

import java.util.function.Consumer;

/** What a {@link ProgressEngine} drives. The caller of each method holds the engine's lock, and no method waits. */
public interface Pollable {

    /** Does a bounded amount of work, and returns whether there was any. */
    boolean poll();

    /** Pushes out what any {@link Output} holds back. */
    void flush();

    /** Runs the periodic checks. */
    void tick(long nowNanos, long elapsedNanos);

    /** Arranges for the {@link EventSelector} to wake when there is work. */
    void armWakeUp();

    void disarmWakeUp();

    /** Fails all that is pending. */
    void onAbort(Throwable cause);

    /** Returns whether it has ended in an orderly way. */
    boolean isClosed();

    /** Has the ranks describe what they wait for, and passes that report on later. */
    void survey(Consumer<String> onReport);
}
