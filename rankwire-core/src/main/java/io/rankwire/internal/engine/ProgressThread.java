package io.rankwire.internal.engine;

import io.rankwire.internal.progress.EventSelector;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/**
 * Drives an engine when no caller does, and runs its timers. While callers poll, it only looks in every millisecond.
 * Otherwise it advances the engine until there is nothing to do, and then sleeps until a link has news.
 */
public final class ProgressThread {
    private static final long LOOK_IN_NANOS = 1_000_000;
    private static final long PATIENCE_NANOS = 50_000;
    private static final long MAX_SLEEP_NANOS = 3 * Engine.TICK_NANOS;

    private final Engine engine;
    private final EventSelector watcher;
    private final Thread thread;
    private final long idleMillis;

    /** Whether the thread is in, or about to enter, the watcher. Guarded by the engine's lock. */
    private boolean asleep;

    private volatile boolean summoned;
    private int seenPolls;
    private long checkedNanos;

    /** Starts the thread. It closes the watcher, and then runs the action, once the engine has stopped. */
    public ProgressThread(Engine engine, EventSelector watcher, Runnable afterStop) {
        this.engine = engine;
        this.watcher = watcher;
        // Waking up is most of what an idle rank costs, so it ticks less often where the heartbeats allow.
        long heartbeatNanos = Arrays.stream(engine.peers)
                .mapToLong(peer -> peer.heartbeat.intervalNanos)
                .min()
                .orElseThrow();
        this.idleMillis = Math.clamp(heartbeatNanos / 8, Engine.TICK_NANOS, MAX_SLEEP_NANOS) / 1_000_000;
        this.thread = Thread.ofPlatform()
                .name("rankwire-progress-" + engine.rank)
                .daemon()
                .inheritInheritableThreadLocals(false)
                .unstarted(() -> run(afterStop));
        engine.background = this;
        thread.start();
    }

    /** Waits for the thread to end, which it does soon after the engine stops. */
    public void join() {
        takeOver();
        boolean interrupted = false;
        while (thread.isAlive() && !thread.equals(Thread.currentThread())) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Tells the thread that a caller has stopped driving. */
    void takeOver() {
        summoned = true;
        LockSupport.unpark(thread);
    }

    /** Returns true, once, if the thread sleeps; the caller then calls {@link #wake}. */
    boolean claimWakeUp() {
        boolean was = asleep;
        asleep = false;
        return was;
    }

    void wake() {
        watcher.wake();
    }

    private void run(Runnable afterStop) {
        try (watcher) {
            boolean running = true;
            while (running) {
                running = callersArePolling() ? lookIn(engine.clock.getAsLong()) : drive();
            }
        } catch (IOException | RuntimeException | Error e) {
            engine.abort(e);
        } finally {
            afterStop.run();
        }
    }

    private boolean callersArePolling() {
        if (!summoned) {
            LockSupport.parkNanos(this, LOOK_IN_NANOS);
        }
        boolean polling = !summoned && (engine.callerPolls != seenPolls || engine.callerIsAdvancing);
        summoned = false;
        seenPolls = engine.callerPolls;
        return polling;
    }

    /** Returns false once the engine has stopped. */
    private boolean lookIn(long nowNanos) throws IOException {
        if (!checkSocketsIfDue(nowNanos)) {
            return true;
        }
        engine.lock();
        try {
            engine.tick(nowNanos);
            return !engine.isStopped();
        } finally {
            engine.unlock();
        }
    }

    /** Nobody else would notice that the socket beside a busy ring has closed. */
    private boolean checkSocketsIfDue(long nowNanos) throws IOException {
        if (nowNanos - checkedNanos < Engine.TICK_NANOS && checkedNanos != 0) {
            return false;
        }
        checkedNanos = nowNanos;
        // An interrupt that was meant for a whole thread group would turn every later sleep into a spin.
        Thread.interrupted();
        watcher.await(0);
        return true;
    }

    /** Drives until a caller does, or is about to. Returns false once the engine has stopped. */
    @SuppressWarnings("ThreadPriorityCheck")
    private boolean drive() throws IOException {
        long workedNanos = engine.clock.getAsLong() - PATIENCE_NANOS;
        while (engine.callerPolls == seenPolls) {
            long nowNanos = engine.clock.getAsLong();
            // Callers that never leave the lock free must not keep the timers from running.
            if (!lookIn(nowNanos)) {
                return false;
            }
            boolean worked = true;
            long sleepMillis = 0;
            if (engine.tryLock()) {
                try {
                    worked = engine.advance();
                    engine.tick(nowNanos);
                    if (engine.isStopped()) {
                        return false;
                    }
                    if (!worked && nowNanos - workedNanos >= PATIENCE_NANOS) {
                        sleepMillis = prepareToSleep();
                    }
                } finally {
                    engine.unlock();
                }
            } else {
                Thread.yield();
            }
            if (sleepMillis > 0) {
                if (sleep(sleepMillis)) {
                    // The caller that left the work is likely to wait for it next.
                    break;
                }
            } else if (worked) {
                workedNanos = nowNanos;
            } else {
                Thread.yield();
            }
        }
        return true;
    }

    /** Returns how long to sleep, or 0 if work has turned up. */
    private long prepareToSleep() {
        for (Peer peer : engine.peers) {
            if (!peer.gone) {
                peer.link.armWakeUp(peer.outbox.wantsRoom());
            }
        }
        engine.stirred = false;
        if (engine.advance() || engine.stirred) {
            disarm();
            return 0;
        }
        asleep = true;
        return engine.unmatched.hasOfferThatFits() || engine.hasTasks() ? 1 : idleMillis;
    }

    /** Returns whether a caller ended the sleep. */
    private boolean sleep(long millis) throws IOException {
        watcher.await(millis);
        engine.lock();
        try {
            disarm();
            return !claimWakeUp();
        } finally {
            engine.unlock();
        }
    }

    private void disarm() {
        for (Peer peer : engine.peers) {
            if (!peer.gone) {
                peer.link.disarmWakeUp();
            }
        }
    }
}
