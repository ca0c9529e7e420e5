package io.rankwire.internal.os;

import java.util.concurrent.locks.LockSupport;

/**
 * The clock of all time limits. It stands still while the process is suspended, as by Ctrl-Z or a scheduler.
 *
 * <p>Linux does not say for how long a process was stopped, so a long gap between two readings is taken for a pause. Hence
 * some thread must keep reading while a limit runs. A running rank does. Other code waits in {@linkplain #SLICE_NANOS
 * slices}, or holds a {@link Ticker}. Thread-safe.
 */
public final class RunningClock {
    /** The longest that a thread should sleep between two readings. */
    public static final long SLICE_NANOS = 200_000_000;

    private static final long PAUSE_NANOS = 500_000_000;

    /** A reading this soon after the last one writes nothing. */
    private static final long FRESH_NANOS = 20_000_000;

    // Written in this order and read in the other, so that a fresh reading comes with all the pauses before it.
    private static volatile long pausedNanos;
    private static volatile long readNanos = System.nanoTime();

    private RunningClock() {}

    /** Returns a time like {@link System#nanoTime}'s, less the pauses so far. */
    public static long nanoTime() {
        long last = readNanos;
        long paused = pausedNanos;
        long now = System.nanoTime();
        return now - last < FRESH_NANOS ? now - paused : tick();
    }

    /** Notes that the process is running, and returns the time. */
    public static synchronized long tick() {
        long now = System.nanoTime();
        long gapNanos = now - readNanos;
        long paused = pausedNanos + (gapNanos > PAUSE_NANOS ? gapNanos - FRESH_NANOS : 0);
        pausedNanos = paused;
        readNanos = now;
        return now - paused;
    }

    /** A thread that keeps the clock going, for code that blocks for long in the system. */
    public static final class Ticker implements AutoCloseable {
        private final Thread thread;
        private volatile boolean closed;

        public Ticker() {
            thread = Thread.ofPlatform()
                    .name("rankwire-clock")
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(this::run);
        }

        private void run() {
            while (!closed) {
                tick();
                // A stray interrupt would keep it from ever sleeping.
                boolean _ = Thread.interrupted();
                LockSupport.parkNanos(SLICE_NANOS);
            }
        }

        @Override
        public void close() {
            closed = true;
            LockSupport.unpark(thread);
        }
    }
}
