package io.rankwire.internal.engine;

import java.util.concurrent.locks.LockSupport;

/** For how long a rank's waiting threads poll before they yield. Used without the lock, since it only gives hints. */
final class Spin {
    /** What a poll that moved something takes of the spin, which must not delay a look at the clock for long. */
    static final int BUSY_POLL_COST = 50;

    /** About 25 microseconds of polling one ring. Yielding sooner hands the core to the JIT compiler for milliseconds. */
    private static final int MAX_POLLS = 1000;

    /** A yield that takes between these two let another thread run, and for less than a time slice. */
    private static final long MIN_TURN_NANOS = 2_000;

    private static final long MAX_TURN_NANOS = 300_000;
    private static final long MOVE_EVERY_NANOS = 2_000_000;

    /** How many times the next wait polls. */
    int polls;

    private int pollsOnOwnCore;
    private long movedNanos;

    Spin(long nowNanos) {
        this.movedNanos = nowNanos;
    }

    /** With more ranks than cores, spinning only keeps the awaited rank from running. */
    void plan(long ranksOnHost, int links, long sockets) {
        pollsOnOwnCore = ranksOnHost > Runtime.getRuntime().availableProcessors()
                ? 1
                : 1 + (int) (MAX_POLLS / (1 + links / 4 + 4 * sockets));
        polls = pollsOnOwnCore;
    }

    /**
     * Learns from the last yield of a wait whether the awaited rank is on this core. The scheduler puts it there while
     * something else, such as the JIT compiler, has the other.
     */
    void afterYield(long yieldNanos, long nowNanos) {
        boolean sharesCore = yieldNanos > MIN_TURN_NANOS && yieldNanos < MAX_TURN_NANOS;
        polls = sharesCore ? 1 : pollsOnOwnCore;
        if (sharesCore && pollsOnOwnCore > 1 && nowNanos - movedNanos > MOVE_EVERY_NANOS) {
            // It is slow to part threads that keep running, but it wakes a sleeper on an idle core.
            movedNanos = nowNanos;
            LockSupport.parkNanos(1);
        }
    }
}
