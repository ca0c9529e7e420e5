package io.rankwire.cli.launch.job;

import java.time.Duration;

/**
 * A time limit that stands still while the launcher is suspended. Its owner asks several times a second, so a longer gap
 * between two questions was a suspension. For one thread.
 */
public final class Countdown {
    private static final long LONGEST_GAP_NANOS = 500_000_000;

    private long remainingNanos;
    private long askedNanos = System.nanoTime();

    public Countdown(Duration limit) {
        remainingNanos = limit.toNanos();
    }

    public boolean hasExpired() {
        long nowNanos = System.nanoTime();
        remainingNanos -= Math.min(nowNanos - askedNanos, LONGEST_GAP_NANOS);
        askedNanos = nowNanos;
        return remainingNanos <= 0;
    }
}
