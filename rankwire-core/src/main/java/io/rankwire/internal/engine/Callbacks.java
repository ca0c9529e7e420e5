package io.rankwire.internal.engine;

import io.rankwire.Status;
import io.rankwire.internal.diagnose.CallSites;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.diagnose.Words;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The futures of one engine's requests, and the virtual threads that run their callbacks. */
public final class Callbacks implements Executor {
    private static final Duration LOOK = Duration.ofMillis(20);
    private static final long REMINDER_NANOS = 10_000_000_000L;
    private static final AtomicInteger AWAITED_IN_JVM = new AtomicInteger();

    final Engine engine;

    /** The operations that have futures and have not ended. Guarded by the engine's lock. */
    private final SequencedSet<Operation> awaited = new LinkedHashSet<>();

    private final Set<Thread> running = ConcurrentHashMap.newKeySet();
    private final Set<Thread> closers = ConcurrentHashMap.newKeySet();
    private final AtomicLong started = new AtomicLong();
    private volatile Runnable onIdle = () -> {};

    Callbacks(Engine engine) {
        this.engine = engine;
    }

    CompletableFuture<Status> futureOf(Operation operation, Supplier<Status> outcome) {
        RequestFuture<Status> future = new RequestFuture<>(operation);
        Runnable completion = () -> {
            try {
                future.complete(outcome.get());
            } catch (RuntimeException e) {
                future.completeExceptionally(e);
            }
        };
        engine.enter();
        try {
            if (!engine.isStopped() || !operation.hasEnded()) {
                AWAITED_IN_JVM.addAndGet(awaited.add(operation) ? 1 : 0);
                operation.watch(() -> {
                    execute(completion);
                    AWAITED_IN_JVM.addAndGet(awaited.remove(operation) ? -1 : 0);
                });
                return future;
            }
        } finally {
            engine.unlock();
        }
        // The world is closed, so nothing would wait for another thread.
        completion.run();
        return future;
    }

    @Override
    public void execute(Runnable callback) {
        Thread thread = Thread.ofVirtual().name("rankwire-callback").unstarted(() -> {
            try {
                callback.run();
            } finally {
                running.remove(Thread.currentThread());
                runIfIdle();
            }
        });
        running.add(thread);
        started.incrementAndGet();
        thread.start();
    }

    /** Runs an action, perhaps more than once, as soon as no callback is running. */
    public void whenIdle(Runnable action) {
        onIdle = action;
        runIfIdle();
    }

    private void runIfIdle() {
        if (running.isEmpty()) {
            onIdle.run();
        }
    }

    Collection<Operation> awaited() {
        return awaited;
    }

    @Nullable
    Operation lastAwaited() {
        engine.lock();
        try {
            return awaited.isEmpty() ? null : awaited.getLast();
        } finally {
            engine.unlock();
        }
    }

    boolean areAwaitedInAnotherWorld() {
        return AWAITED_IN_JVM.get() > awaited.size();
    }

    boolean isAnyRunningBut(Set<Thread> waiting) {
        return !waiting.containsAll(running);
    }

    long started() {
        return started.get();
    }

    /**
     * Runs a close, and waits for callbacks before and after it: before, so that they can still use the world, unless they
     * are waiting for it; after, because the close ends requests too. Both waits together end at the timeout.
     */
    public <T> T around(Supplier<T> close) {
        Thread closer = Thread.currentThread();
        closers.add(closer);
        try {
            long spentNanos = await(List.copyOf(running), true, 0);
            T result = close.get();
            await(running, false, spentNanos);
            long left = running.stream().filter(thread -> !isLeaving(thread)).count();
            if (left > 0) {
                Warnings.log(
                        engine.world().who() + " stopped waiting for " + Words.count(left, "callback")
                                + " of its futures, which the JVM's exit will cut off; let callbacks end, or raise the timeout (RANKWIRE_TIMEOUT)");
            }
            return result;
        } finally {
            closers.remove(closer);
        }
    }

    private long await(Collection<Thread> threads, boolean skipsWaiters, long spentNanos) {
        long startNanos = System.nanoTime() - spentNanos;
        boolean reminded = spentNanos > REMINDER_NANOS;
        while (System.nanoTime() - startNanos < engine.limits.timeoutNanos()) {
            Thread busy = threads.stream()
                    .filter(thread -> running.contains(thread) && !isLeaving(thread))
                    .filter(thread -> !(skipsWaiters && LockSupport.getBlocker(thread) instanceof Wait))
                    .findAny()
                    .orElse(null);
            if (busy == null || !join(busy)) {
                break;
            }
            if (!reminded && System.nanoTime() - startNanos > REMINDER_NANOS) {
                reminded = true;
                Warnings.log(engine.world().who() + " is closing, and still waiting for a future's callback at "
                        + CallSites.of(busy));
            }
        }
        return System.nanoTime() - startNanos;
    }

    /** Returns false if this thread is interrupted. */
    private static boolean join(Thread thread) {
        try {
            if (thread.getState() != Thread.State.NEW) {
                thread.join(LOOK);
            }
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** A callback that closes the world or ends the JVM is itself waiting for the close. */
    private boolean isLeaving(Thread thread) {
        return closers.contains(thread)
                || Arrays.stream(thread.getStackTrace())
                        .anyMatch(frame -> frame.getClassName().equals("java.lang.Shutdown"));
    }
}
