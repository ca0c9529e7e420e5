package io.rankwire.internal.store;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/** The moment at which a wait gives up. Its string form is the length of the wait, for messages. */
public final class Deadline {
    /**
     * How long a step that should be instant, such as a round trip, may outlast a limit or an interrupt. Breaking it
     * off at once would leave open whether it took effect, and would fail every call with a limit of zero.
     */
    public static final long GRACE_NANOS = 2_000_000_000L;

    /** Over 70 years, and small enough that sums do not overflow. */
    private static final long FOREVER_NANOS = Long.MAX_VALUE / 4;

    private final long startNanos;
    private final long lengthNanos;

    private Deadline(long startNanos, long lengthNanos) {
        this.startNanos = startNanos;
        this.lengthNanos = lengthNanos;
    }

    public static Deadline after(Duration limit) {
        return afterNanos(NANOSECONDS.convert(limit));
    }

    public static Deadline afterNanos(long nanos) {
        return new Deadline(RunningClock.nanoTime(), Math.min(nanos, FOREVER_NANOS));
    }

    /** Returns this deadline, put off if need be so that the grace period is left. */
    public Deadline withGrace() {
        return new Deadline(startNanos, lengthNanos + Math.max(0, GRACE_NANOS - remainingNanos()));
    }

    public Deadline earlier(Deadline other) {
        return remainingNanos() <= other.remainingNanos() ? this : other;
    }

    public long remainingNanos() {
        return lengthNanos - (RunningClock.nanoTime() - startNanos);
    }

    /** Returns how long to block before looking again. */
    public long sliceNanos() {
        return Math.min(remainingNanos(), RunningClock.SLICE_NANOS);
    }

    /** Returns a slice, rounded up and at least 1, since a selector takes 0 to mean forever. */
    public long sliceMillis() {
        return Math.max(1, Math.ceilDiv(sliceNanos(), 1_000_000));
    }

    public boolean hasPassed() {
        return remainingNanos() <= 0;
    }

    /** Sleeps between two polls, but not past the deadline. */
    public void pause(long nanos, Object awaited) {
        LockSupport.parkNanos(Math.min(nanos, sliceNanos()));
        if (Thread.currentThread().isInterrupted()) {
            throw interrupted(awaited);
        }
    }

    /** Takes a permit, unless this passes first. An interrupt leaves the grace period, and the flag set. */
    public boolean acquire(Semaphore permits) {
        boolean interrupted = false;
        try {
            for (Deadline limit = this; ; limit = afterNanos(GRACE_NANOS)) {
                try {
                    do {
                        if (permits.tryAcquire(limit.sliceNanos(), NANOSECONDS)) {
                            return true;
                        }
                    } while (!limit.hasPassed());
                    return false;
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    public static Failure.Interrupted interrupted(Object awaited) {
        return new Failure.Interrupted("interrupted while waiting on " + awaited);
    }

    @Override
    public String toString() {
        long millis = lengthNanos / 1_000_000;
        return millis % 1000 == 0 ? millis / 1000 + " s" : millis + " ms";
    }
}
