package io.rankwire.internal.future;

import io.rankwire.internal.diagnose.VirtualThreads;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import io.rankwire.internal.p2p.MessageEngine;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Receive;
import io.rankwire.internal.p2p.Undelivered;
import io.rankwire.internal.progress.Completion;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Wait;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.SequencedMap;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The futures of one engine's requests, and the virtual threads that run their callbacks. */
public final class Callbacks implements Executor {
    private static final Duration LOOK = Duration.ofMillis(20);
    private static final long REMINDER_NANOS = 10_000_000_000L;
    private static final AtomicInteger AWAITED_IN_JVM = new AtomicInteger();

    final ProgressEngine progress;
    private final Undelivered undelivered;
    private final Consumer<Consumer<String>> survey;
    private final Function<Thread, String> callSite;

    /** The operations that have futures and have not ended, and since when. Guarded by the engine's lock. */
    private final SequencedMap<Operation, Long> awaited = new LinkedHashMap<>();

    /** What joining threads wait for in place of what a callback does. Guarded by the engine's lock. */
    private final Map<Completion, Completion> standIns = new HashMap<>(0);

    /** The peer whose loss each error of a future tells of. */
    private final Map<Throwable, Integer> losses = Collections.synchronizedMap(new WeakHashMap<>(0));

    private boolean warnedOfOverdue;

    private final Set<Thread> running = ConcurrentHashMap.newKeySet();
    private final Set<Thread> closers = ConcurrentHashMap.newKeySet();
    private final AtomicLong started = new AtomicLong();
    private volatile Runnable onIdle = () -> {};

    /** What a future and its stages know of their request. It must not keep a received tensor. Guarded by the engine's lock. */
    final class Source {
        private volatile @Nullable Operation pending;
        private int lostPeer = -1;
        private boolean handled;

        final Function<Failure, RuntimeException> exception;
        final long timeoutNanos;

        private Source(Operation operation, Function<Failure, RuntimeException> exception) {
            this.exception = exception;
            timeoutNanos = operation.timeoutNanos();
            pending = operation;
        }

        @Nullable
        Operation pending() {
            return pending;
        }

        private void onEnded() {
            lostPeer = Objects.requireNonNull(pending).lostPeer();
            pending = null;
            excuse();
        }

        /** Notes that the program looks at the error, should there be one. Merely having a future tells it nothing. */
        void onHandled() {
            progress.run(() -> {
                handled = true;
                excuse();
            });
        }

        private void excuse() {
            if (handled && lostPeer >= 0) {
                undelivered.onReported(lostPeer);
                lostPeer = -1;
            }
        }
    }

    /**
     * Creates those of one rank.
     *
     * @param survey has the ranks describe what they wait for, and passes that report on later
     * @param callSite returns the program's line at which a thread is
     */
    public Callbacks(MessageEngine engine, Consumer<Consumer<String>> survey, Function<Thread, String> callSite) {
        this.progress = engine.progress;
        this.undelivered = engine.undelivered;
        this.survey = survey;
        this.callSite = callSite;
    }

    /**
     * Returns a future of what a supplier returns once an operation has succeeded.
     *
     * @param exception turns a failure into what the program gets
     */
    public <T> CompletableFuture<T> futureOf(
            Operation operation, Supplier<T> outcome, Function<Failure, RuntimeException> exception) {
        Source source = new Source(operation, exception);
        RequestFuture<T> future = new RequestFuture<>(this, source);
        Runnable completion = () -> {
            Failure error = operation.error();
            if (error == null) {
                future.complete(outcome.get());
            } else {
                operation.markReported();
                RuntimeException thrown = exception.apply(error);
                if (operation.lostPeer() >= 0) {
                    losses.put(thrown, operation.lostPeer());
                }
                future.completeExceptionally(thrown);
            }
        };
        if (!progress.call(() -> runAtEnd(operation, source, completion))) {
            completion.run();
        }
        return future;
    }

    /** Notes that the program gets a future's error, which a stage may have wrapped. */
    void onGiven(@Nullable Throwable error) {
        Integer peer = error == null ? null : losses.getOrDefault(error, losses.get(error.getCause()));
        if (peer != null) {
            progress.run(() -> undelivered.onReported(peer));
        }
    }

    /** Returns false if the world is closed, so that nothing would wait for another thread. */
    private boolean runAtEnd(Operation operation, Source source, Runnable completion) {
        operation.watch(source::onEnded);
        if (progress.isStopped() && operation.hasEnded()) {
            return false;
        }
        AWAITED_IN_JVM.addAndGet(awaited.putIfAbsent(operation, progress.nowNanos()) == null ? 1 : 0);
        operation.watch(() -> {
            execute(completion);
            AWAITED_IN_JVM.addAndGet(awaited.remove(operation) != null ? -1 : 0);
        });
        return true;
    }

    @Override
    public void execute(Runnable callback) {
        // A virtual thread keeps its task after its end, and the engine remembers threads. They must not keep the
        // callback's tensors.
        Queue<Runnable> once = new ArrayDeque<>(List.of(callback));
        Thread thread = Thread.ofVirtual().name(VirtualThreads.CALLBACK).unstarted(() -> {
            try {
                once.remove().run();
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

    public Collection<Operation> awaited() {
        return awaited.keySet();
    }

    /** A wait for a future of the JDK's own, as from {@code allOf}, cannot be seen or ended. So it gets a report, once. */
    public void tick(long nowNanos) {
        Map.Entry<Operation, Long> oldest = warnedOfOverdue ? null : awaited.firstEntry();
        if (oldest != null
                && progress.waits.sleeping().isEmpty()
                && nowNanos - oldest.getValue() > oldest.getKey().timeoutNanos()) {
            warnedOfOverdue = true;
            String start = oldest.getKey().subject() + " has a future, and is still pending after "
                    + Words.duration(oldest.getKey().timeoutNanos())
                    + "; for a wait that ends at the timeout, use Request.awaitAll in place of CompletableFuture.allOf\n";
            survey.accept(report -> progress.warn(start + report));
        }
    }

    /** Returns something that a stage may be waiting for: the last request that has a future, or else what a callback waits for. */
    @Nullable
    Completion awaitedByAny() {
        return progress.call(() -> !awaited.isEmpty()
                ? awaited.lastEntry().getKey()
                : progress.waits.sleeping().stream()
                        .filter(wait -> wait.isUntimed()
                                && running.contains(wait.thread)
                                && !wait.thread.equals(Thread.currentThread()))
                        .map(wait -> wait.awaited().getFirst())
                        .filter(completion -> !completion.hasEnded())
                        .findFirst()
                        .map(completion -> standIns.computeIfAbsent(completion, this::newStandIn))
                        .orElse(null));
    }

    private Completion newStandIn(Completion completion) {
        completion.watch(() -> standIns.remove(completion));
        return completion.nextEnd();
    }

    public boolean areAwaitedInAnotherWorld() {
        return AWAITED_IN_JVM.get() > awaited.size();
    }

    public boolean isAnyRunningBut(Set<Thread> waiting) {
        return !waiting.containsAll(running);
    }

    public long started() {
        return started.get();
    }

    /**
     * Runs a close, and waits for callbacks before and after it: before, so that they can still use the world, unless they
     * wait for a message, which a close cancels; after, because the close ends requests too. Both waits together end at the timeout.
     */
    public <T> T around(Supplier<T> close) {
        Thread closer = Thread.currentThread();
        closers.add(closer);
        try {
            long spentNanos = await(true, 0);
            T result = close.get();
            await(false, spentNanos);
            long left = running.stream().filter(thread -> !isLeaving(thread)).count();
            if (left > 0) {
                Warnings.log(
                        progress.who() + " stopped waiting for " + Words.count(left, "callback")
                                + " of its futures, which the JVM's exit will cut off; let callbacks end, or raise the timeout (RANKWIRE_TIMEOUT)");
            }
            return result;
        } finally {
            closers.remove(closer);
        }
    }

    private long await(boolean skipsReceivers, long spentNanos) {
        long startNanos = RunningClock.nanoTime() - spentNanos;
        boolean reminded = spentNanos > REMINDER_NANOS;
        while (RunningClock.nanoTime() - startNanos < progress.timeoutNanos) {
            // A request is seen to end before its callback starts, but both happen under the lock.
            long startedBefore = progress.call(started::get);
            Thread busy = running.stream()
                    .filter(thread -> !isLeaving(thread))
                    .filter(thread -> !(skipsReceivers
                            && LockSupport.getBlocker(thread) instanceof Wait wait
                            && wait.awaited().getFirst() instanceof Receive))
                    .findAny()
                    .orElse(null);
            if (busy == null && started.get() != startedBefore) {
                // The look may have missed both a callback that ended and the one that it started.
                continue;
            }
            if (busy == null || !join(busy)) {
                break;
            }
            if (!reminded && RunningClock.nanoTime() - startNanos > REMINDER_NANOS) {
                reminded = true;
                Warnings.log(progress.who() + " is closing, and still waiting for a future's callback at "
                        + callSite.apply(busy));
            }
        }
        return RunningClock.nanoTime() - startNanos;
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
