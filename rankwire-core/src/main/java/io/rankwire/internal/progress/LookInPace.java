package io.rankwire.internal.progress;

import java.util.concurrent.atomic.AtomicLong;

/**
 * How often the {@link ProgressThread} looks whether callers are still polling. Each look takes the core from one of them, and holds its
 * peers up too. So in a long run of blocking calls, which leave the thread nothing to do, the looks get rarer.
 */
final class LookInPace {
    private static final long PAUSE_NANOS = 1_000_000;
    private static final int LOOKS_PER_SLOWDOWN = 8;
    private static final int MAX_SLOWDOWN = 8;

    private final AtomicLong looks = new AtomicLong();

    /** The pending operations that no call is waiting for. Changed under the engine's lock, and read without it. */
    int requests;

    long nextPauseNanos() {
        if (requests > 0) {
            reset();
        }
        return PAUSE_NANOS * Math.min(MAX_SLOWDOWN, 1 + looks.getAndIncrement() / LOOKS_PER_SLOWDOWN);
    }

    /** Goes back to the shortest pause, and returns whether the present one is longer. */
    boolean reset() {
        return looks.get() > 0 && looks.getAndSet(0) > LOOKS_PER_SLOWDOWN;
    }
}
