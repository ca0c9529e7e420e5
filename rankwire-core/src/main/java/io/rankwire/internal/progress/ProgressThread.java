package io.rankwire.internal.progress;

import io.rankwire.internal.memory.allocation.Allocator;
import java.io.IOException;
import java.util.concurrent.locks.LockSupport;

/**
 * Drives an engine when no caller does, and runs its timers. While callers poll, it only looks in now and then.
 * Otherwise it advances the engine until there is nothing to do, and then sleeps until a peer has news.
 */
public final class ProgressThread {
    private static final long YIELD_NANOS = 50_000;
    private static final long MAX_SLEEP_NANOS = 3 * ProgressEngine.TICK_NANOS;

    private final ProgressEngine engine;
    private final EventSelector selector;
    private final Thread thread;
    private final long idleMillis;
    /** Whether the thread is in, or about to enter, the selector. Guarded by the engine's lock. */
    private boolean asleep;

    private volatile boolean summoned;
    private int seenPolls;
    private long checkedNanos;

    /**
     * Starts the thread. Once the engine has stopped, it closes the selector and runs an action.
     *
     * @param tickNanos how often an idle rank has to tick. Waking up is most of what it costs.
     */
    public ProgressThread(int rank, ProgressEngine engine, EventSelector selector, long tickNanos, Runnable afterStop) {
        this.engine = engine;
        this.selector = selector;
        this.idleMillis = Math.clamp(tickNanos, ProgressEngine.TICK_NANOS, MAX_SLEEP_NANOS) / 1_000_000;
        this.thread = Thread.ofPlatform()
                .name("rankwire-progress-" + rank)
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

    /** Cuts a pause between two looks short. */
    void lookInNow() {
        LockSupport.unpark(thread);
    }

    /** Returns true, once, if the thread sleeps; the caller then calls {@link #wake}. */
    boolean claimWakeUp() {
        boolean was = asleep;
        asleep = false;
        return was;
    }

    void wake() {
        selector.wake();
    }

    private void run(Runnable afterStop) {
        try (selector) {
            boolean running = true;
            while (running) {
                running = callersArePolling() ? lookIn(engine.nowNanos()) : drive();
            }
        } catch (IOException | RuntimeException | Error e) {
            engine.abort(e);
        } finally {
            afterStop.run();
        }
    }

    private boolean callersArePolling() {
        if (!summoned) {
            LockSupport.parkNanos(this, engine.lookIns.nextPauseNanos());
        }
        boolean polling = !summoned && (engine.callerPolls != seenPolls || engine.callerIsAdvancing);
        summoned = false;
        seenPolls = engine.callerPolls;
        return polling;
    }

    /** Does what is due once a tick, even if callers never leave the lock free. Returns false once the engine has stopped. */
    private boolean lookIn(long nowNanos) throws IOException {
        if (nowNanos - checkedNanos < ProgressEngine.TICK_NANOS && checkedNanos != 0) {
            return true;
        }
        checkedNanos = nowNanos;
        // An interrupt that was meant for a whole thread group would turn every later sleep into a spin.
        Thread.interrupted();
        // Nobody else would notice that the socket beside a busy ring has closed.
        selector.await(0);
        Allocator.trimSoon();
        return engine.call(() -> {
            engine.tick(nowNanos);
            return !engine.isStopped();
        });
    }

    /** Drives until a caller does, or is about to. Returns false once the engine has stopped. */
    @SuppressWarnings("ThreadPriorityCheck")
    private boolean drive() throws IOException {
        engine.lookIns.reset();
        long workedNanos = engine.nowNanos() - YIELD_NANOS;
        while (engine.callerPolls == seenPolls) {
            long nowNanos = engine.nowNanos();
            if (!lookIn(nowNanos)) {
                return false;
            }
            if (!engine.tryLock()) {
                workedNanos = nowNanos;
                Thread.yield();
                continue;
            }
            boolean worked;
            long sleepMillis;
            try {
                worked = engine.advance();
                if (engine.isStopped()) {
                    return false;
                }
                sleepMillis = !worked && nowNanos - workedNanos >= YIELD_NANOS ? prepareToSleep() : 0;
            } finally {
                engine.unlock();
            }
            if (worked) {
                workedNanos = nowNanos;
            } else if (sleepMillis == 0) {
                Thread.yield();
            } else if (sleep(sleepMillis)) {
                // The caller that left the work is likely to wait for it next.
                break;
            }
        }
        return true;
    }

    /** Returns how long to sleep, or 0 if work has turned up. */
    private long prepareToSleep() {
        engine.client.armWakeUp();
        engine.wakeupNeeded = false;
        if (engine.advance() || engine.wakeupNeeded) {
            engine.client.disarmWakeUp();
            return 0;
        }
        asleep = true;
        return engine.hasLocalWork() ? 1 : idleMillis;
    }

    /** Returns whether a caller ended the sleep. */
    private boolean sleep(long millis) throws IOException {
        selector.await(millis);
        return engine.call(() -> {
            engine.client.disarmWakeUp();
            return !claimWakeUp();
        });
    }
}
