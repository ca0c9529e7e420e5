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

    /** Long enough for a running peer's part of a large transfer, and well below the time slice that a yield would cost. */
    private static final long CONTENDED_SPIN_NANOS = 400_000;

    private static final long MIN_PATIENCE_NANOS = 2_000_000;
    private static final long MIN_CROWDED_PATIENCE_NANOS = 300_000;
    private static final long MAX_PATIENCE_NANOS = 20_000_000;
    private static final long EARNED_PATIENCE_NANOS = 1_000_000;

    /** How many times the next wait polls. */
    int polls = 1;

    private int pollsOnOwnCore = 1;
    private long minPatienceNanos = MIN_PATIENCE_NANOS;
    private long patienceNanos = MAX_PATIENCE_NANOS;
    private boolean wantsToMove;
    private long movedNanos = System.nanoTime();
    private final CoreContention contention = new CoreContention(movedNanos);

    IdleStrategy() {}

    /** With more ranks than cores, spinning only keeps the awaited rank from running. */
    public void plan(boolean oversubscribed, int peers, long sockets) {
        pollsOnOwnCore = oversubscribed ? 1 : 1 + (int) (MAX_POLLS / (1 + peers / 4 + 4 * sockets));
        polls = pollsOnOwnCore;
        minPatienceNanos = oversubscribed ? MIN_CROWDED_PATIENCE_NANOS : MIN_PATIENCE_NANOS;
    }

    /**
     * Yields, and learns from the time that takes whether the awaited rank is on this core. The scheduler puts it there while
     * something else, such as the JIT compiler, has the other. Under lasting {@link CoreContention} it keeps the core at first.
     *
     * @param vainNanos for how long the caller has polled with nothing to do
     * @return with more ranks than cores, for how long another thread has worked on this one; otherwise 0
     */
    @SuppressWarnings("ThreadPriorityCheck")
    @NotInlined
    long giveWay(long vainNanos) {
        long startNanos = System.nanoTime();
        // A virtual thread yields its carrier, which says nothing of the core, and may be what the awaited sender
        // needs.
        boolean hasCore = !Thread.currentThread().isVirtual();
        if (hasCore && polls > 1 && vainNanos < CONTENDED_SPIN_NANOS && contention.keepsCore(startNanos)) {
            return 0;
        }
        Thread.yield();
        long nanos = System.nanoTime() - startNanos;
        contention.onYield(startNanos, hasCore && nanos >= MAX_TURN_NANOS);
        boolean sharesCore = nanos > MIN_TURN_NANOS && nanos < MAX_TURN_NANOS;
        polls = sharesCore ? 1 : pollsOnOwnCore;
        wantsToMove = sharesCore && pollsOnOwnCore > 1 && startNanos - movedNanos > MOVE_EVERY_NANOS;
        return pollsOnOwnCore == 1 && nanos > POLLING_TURN_NANOS ? nanos : 0;
    }

    /** Returns for how long a wait may yield in vain before it sleeps. */
    long patienceNanos() {
        return patienceNanos;
    }

    /**
     * Each wait earns a little patience, and spends what it has wasted. Among short waits, a long one means that a peer has lost its core for
     * a time slice or two, and a rank that slept would be late in its turn and put the others to sleep. Where waits are long as a rule,
     * the core had better go to a rank that has work.
     */
    void onYielded(long wastedNanos) {
        contention.onWaitEnded(wastedNanos < CONTENDED_SPIN_NANOS);
        patienceNanos =
                Math.clamp(patienceNanos + EARNED_PATIENCE_NANOS - wastedNanos, minPatienceNanos, MAX_PATIENCE_NANOS);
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
