package io.rankwire.internal.progress;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.SpinLock;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Advances one rank. It owns the lock that guards all the layers above, and runs their polls, tasks and timers in bounded
 * steps that never wait. Whoever holds the lock may drive it: a thread in a {@link Wait}, the {@link ProgressThread} when
 * there is none, or a simulator. Unless a method says otherwise, its caller holds the lock.
 */
public final class ProgressEngine {
    public static final long TICK_NANOS = 50_000_000;

    /** An exchange of a few messages should not wait for company, but a long burst is cheaper in one write. */
    private static final int SENDS_FLUSHED_AT_ONCE = 2;

    private record Timer(long dueNanos, Runnable action) {}

    public final Waits waits;
    public final Callers callers = new Callers();
    public final IdleStrategy idle = new IdleStrategy();

    /** The longest that a wait of the program takes, unless its group has a limit of its own. */
    public final long timeoutNanos;

    private final SpinLock lock = new SpinLock();
    private final TaskQueue tasks = new TaskQueue();
    private final Conditions conditions = new Conditions(this);
    private final SlowAllocations allocations = new SlowAllocations(this);
    private final List<Timer> timers = new ArrayList<>();
    private final String who;
    private final LongSupplier clock;
    private final Consumer<String> log;
    final LookInPace lookIns = new LookInPace();
    final Pollable client;
    final LongSupplier beforeSleep;

    private @Nullable List<String> warnings;
    private @Nullable Throwable abortCause;
    private long lastTickNanos;

    private boolean advancing;
    private boolean metClosedArena;
    private int sendsSinceAdvance;

    @Nullable
    ProgressThread background;

    /** Whether work has been left that nothing from outside will prompt, so the background thread must not sleep. */
    boolean wakeupNeeded;

    /** Whether an output holds something back for the next advance. Read without the lock too, as a hint. */
    boolean flushDue;

    // The background thread reads these two without the lock, to keep out of the way of threads that wait.
    int callerPolls;
    boolean callerIsAdvancing;

    /**
     * Creates the engine of one rank.
     *
     * @param beforeSleep runs on a waiting thread with no lock held, and returns the longest that it may sleep
     * @param log takes warnings, with no lock held
     */
    public ProgressEngine(
            int rank,
            Pollable client,
            long timeoutNanos,
            LongSupplier clock,
            LongSupplier beforeSleep,
            Consumer<String> log) {
        this.who = "rank " + rank;
        this.client = client;
        this.timeoutNanos = timeoutNanos;
        this.clock = clock;
        this.log = log;
        this.beforeSleep = beforeSleep;
        this.waits = new Waits(clock);
        this.lastTickNanos = clock.getAsLong();
    }

    /** Returns this rank's name, to start an error. Needs no lock. */
    public String who() {
        return who;
    }

    /** Needs no lock. */
    public long nowNanos() {
        return clock.getAsLong();
    }

    /** Takes the lock for a call of the program, on the path of a message. Other code uses {@link #run} or {@link #call}. */
    public void enter() {
        lock.lock();
        callers.addCurrentThread();
    }

    boolean tryLock() {
        return lock.tryLock();
    }

    public void unlock() {
        if (warnings == null && !wakeupNeeded) {
            lock.unlock();
        } else {
            unlockAndNotify();
        }
    }

    private void unlockAndNotify() {
        List<String> toLog = warnings;
        warnings = null;
        wakeupNeeded = false;
        ProgressThread sleeper = background != null && background.claimWakeUp() ? background : null;
        lock.unlock();
        if (sleeper != null) {
            sleeper.wake();
        }
        if (toLog != null) {
            toLog.forEach(log);
        }
    }

    /** Takes the lock for an action. */
    public void run(Runnable action) {
        lock.lock();
        try {
            action.run();
        } finally {
            unlock();
        }
    }

    /** Takes the lock for an action that has a result. */
    public <T extends @Nullable Object> T call(Supplier<T> action) {
        lock.lock();
        try {
            return action.get();
        } finally {
            unlock();
        }
    }

    /** Logs a warning once the lock is free. */
    public void warn(String message) {
        warnings = warnings == null ? new ArrayList<>() : warnings;
        warnings.add(message);
    }

    /** Says that there is work which nothing from outside will prompt. */
    public void requestPoll() {
        wakeupNeeded = true;
    }

    /** Says that a call may return before some work has ended, which the background thread must then take over soon. */
    public void onWorkLeft() {
        if (lookIns.reset() && background != null) {
            background.lookInNow();
        }
    }

    /** Says that an output holds bytes back, which only a later poll sends, perhaps after the present call has returned. */
    public void onOutputHeld() {
        requestPoll();
        onWorkLeft();
    }

    /** Counts a pending operation that no call waits for. Its end undoes that with {@link #onRequestEnded}. */
    public void onRequestLeft() {
        lookIns.requests++;
        onWorkLeft();
    }

    public void onRequestEnded() {
        lookIns.requests--;
    }

    public void schedule(Task task) {
        tasks.add(task);
        wakeupNeeded = true;
    }

    /** Schedules a short step that others wait for, ahead of long copies. */
    public void scheduleUrgent(Task task) {
        tasks.addUrgent(task);
        wakeupNeeded = true;
    }

    /** Runs an action now if a condition holds, or else once it does. It must come to hold after an abort. */
    public void when(BooleanSupplier condition, Runnable action) {
        if (condition.getAsBoolean()) {
            action.run();
        } else {
            conditions.add(condition, action);
        }
    }

    /** Runs an action at the first tick after a delay, unless the rank has stopped by then. */
    public void after(long delayNanos, Runnable action) {
        timers.add(new Timer(nowNanos() + delayNanos, action));
    }

    /**
     * Allocates a block and passes it on, or null if there is no memory. If that needs a collection or many fresh pages,
     * another thread does it without the lock, and the action runs later.
     */
    public void allocate(long bytes, Consumer<@Nullable Block> action) {
        Block block = Allocator.tryAllocate(bytes);
        if (block != null) {
            action.accept(block);
        } else {
            allocations.add(bytes, action);
        }
    }

    /** Returns whether a task or an allocation is unfinished. */
    public boolean hasLocalWork() {
        return !tasks.isEmpty() || !allocations.isEmpty();
    }

    /** Flushes an output. What one advance sends to a socket shares a write, which costs far more than its bytes. */
    public void flush(Output output) {
        if (advancing && output.isBuffered()) {
            flushDue = true;
        } else if (!output.flush()) {
            onOutputHeld();
        }
    }

    /** Flushes after a non-blocking call, or leaves that to the next advance if such calls come in a burst. */
    public void flushSoon(Output output) {
        if (output.isBuffered() && ++sendsSinceAdvance > SENDS_FLUSHED_AT_ONCE) {
            flushDue = true;
            onOutputHeld();
        } else {
            flush(output);
        }
    }

    /** Returns whether a flush has been put off. Without the lock, it gives a hint. */
    public boolean isFlushDue() {
        return flushDue;
    }

    /** Takes the lock to advance once, for a thread that is passing by. The background thread cannot rely on it. */
    public void visit() {
        enter();
        try {
            advance();
        } finally {
            unlock();
        }
    }

    /**
     * Takes the lock, if nobody else wants it, to advance for a thread that waits. It goes on until something has ended, the
     * polls are used up or the lock is wanted.
     *
     * @param busyCost how many polls an advance counts for if it has moved anything
     * @return the polls that are left
     */
    @NotInlined
    int poll(Completion awaited, int polls, int busyCost) {
        callerPolls++;
        if (!lock.tryLock()) {
            return polls - 1;
        }
        callerIsAdvancing = true;
        try {
            int left = polls;
            do {
                if (advance()) {
                    left -= busyCost;
                } else {
                    left--;
                    Thread.onSpinWait();
                }
            } while (left > 0 && !awaited.hasEnded() && !lock.isContended());
            return left;
        } finally {
            callerIsAdvancing = false;
            unlock();
        }
    }

    /** Does a bounded amount of work, and returns whether there was any. */
    @NotInlined
    public boolean advance() {
        boolean wasInterrupted = Thread.currentThread().isInterrupted();
        boolean worked = false;
        sendsSinceAdvance = 0;
        advancing = true;
        try {
            worked = client.poll();
            if (!tasks.isEmpty()) {
                worked |= tasks.step();
            }
            if (flushDue) {
                flushDue = false;
                client.flush();
            }
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
        advancing = false;
        if (metClosedArena) {
            forgetArenaInterrupt(wasInterrupted);
        }
        return worked;
    }

    /** Notes that an advance has touched memory whose arena was closed. */
    public void onClosedArena() {
        metClosedArena = advancing;
    }

    /**
     * The JVM interrupts a thread that is touching an arena as it closes. Left set, the flag would fail an unrelated wait, or
     * keep the background thread from ever sleeping.
     */
    private void forgetArenaInterrupt(boolean wasInterrupted) {
        metClosedArena = false;
        if (!wasInterrupted) {
            Thread.interrupted();
        }
    }

    /** Runs the timers that are due. */
    public void tick(long nowNanos) {
        long elapsedNanos = nowNanos - lastTickNanos;
        if (elapsedNanos < TICK_NANOS || abortCause != null || client.isClosed()) {
            return;
        }
        lastTickNanos = nowNanos;
        try {
            client.tick(nowNanos, elapsedNanos);
            List<Timer> due = new ArrayList<>(0);
            timers.removeIf(timer -> nowNanos - timer.dueNanos >= 0 && due.add(timer));
            due.forEach(timer -> timer.action.run());
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
    }

    /** A rank in an unknown state could hang or deliver wrong data, so it stops. */
    public void breakDown(Throwable cause) {
        warn(who + ": the engine failed, so the world is aborted: " + cause);
        stop(cause);
    }

    /** Takes the lock to fail all that is pending, and returns once its tasks have ended. */
    public void abort(Throwable cause) {
        run(() -> stop(cause));
        drain();
    }

    private void stop(Throwable cause) {
        if (abortCause == null && !client.isClosed()) {
            abortCause = cause;
            wakeupNeeded = true;
            client.onAbort(cause);
        }
    }

    /** Runs the tasks of a rank that has stopped to their end, and takes the lock for each step. */
    @SuppressWarnings("ThreadPriorityCheck")
    public void drain() {
        while (!call(tasks::isEmpty)) {
            if (!call(this::advance)) {
                Thread.yield();
            }
        }
    }

    public @Nullable Throwable abortCause() {
        return abortCause;
    }

    /** Returns whether the rank has closed or aborted, and has nothing left to do. */
    public boolean isStopped() {
        return (abortCause != null || client.isClosed()) && tasks.isEmpty();
    }

    /** An abort keeps its thread, so it can wait only for peers that have threads of their own. */
    public boolean mayWaitForPeers(long endNanos) {
        return nowNanos() - endNanos < 0 && (abortCause == null || background != null);
    }
}
