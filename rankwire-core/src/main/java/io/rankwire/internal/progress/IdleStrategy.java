package io.rankwire.internal.progress;

import io.rankwire.internal.jit.NotInlined;
import java.util.concurrent.locks.LockSupport;

/** For how long a rank's waiting threads poll before they yield. Used without the lock, since it only gives hints. */
public final class IdleStrategy {
    /** What a poll that moved something takes of the spin, which must not delay a look at the clock for long. */
    static final int BUSY_POLL_COST = 50;

    /** Tens of microseconds of polling one ring. Yielding sooner hands the core to the JIT compiler for milliseconds. */
    static final int MAX_POLLS = 1000;

    /** A yield that takes between these two let another thread run, and for less than a time slice. */
    private static final long MIN_TURN_NANOS = 2_000;

    private static final long MAX_TURN_NANOS = 800_000;
    private static final long POLLING_TURN_NANOS = 100_000;
    private static final long MOVE_EVERY_NANOS = 2_000_000;

    /** How many times the next wait polls. */
    int polls = 1;

    private int pollsOnOwnCore = 1;
    private boolean wantsToMove;
    private long movedNanos = System.nanoTime();

    IdleStrategy() {}

    /** With more ranks than cores, spinning only keeps the awaited rank from running. */
    public void plan(boolean oversubscribed, int peers, long sockets) {
        pollsOnOwnCore = oversubscribed ? 1 : 1 + (int) (MAX_POLLS / (1 + peers / 4 + 4 * sockets));
        polls = pollsOnOwnCore;
    }

    /**
     * Yields, and learns from the time that takes whether the awaited rank is on this core. The scheduler puts it there while
     * something else, such as the JIT compiler, has the other.
     *
     * @return with more ranks than cores, for how long another thread has worked on this one; otherwise 0
     */
    @SuppressWarnings("ThreadPriorityCheck")
    @NotInlined
    long giveWay() {
        long startNanos = System.nanoTime();
        Thread.yield();
        long nanos = System.nanoTime() - startNanos;
        boolean sharesCore = nanos > MIN_TURN_NANOS && nanos < MAX_TURN_NANOS;
        polls = sharesCore ? 1 : pollsOnOwnCore;
        wantsToMove = sharesCore && pollsOnOwnCore > 1 && startNanos - movedNanos > MOVE_EVERY_NANOS;
        return pollsOnOwnCore == 1 && nanos > POLLING_TURN_NANOS ? nanos : 0;
    }

    /** Ends a wait that has yielded. The scheduler is slow to part threads that keep running, but wakes a sleeper on an idle core. */
    void leaveSharedCore() {
        if (wantsToMove) {
            wantsToMove = false;
            movedNanos = System.nanoTime();
            LockSupport.parkNanos(1);
        }
    }
}
