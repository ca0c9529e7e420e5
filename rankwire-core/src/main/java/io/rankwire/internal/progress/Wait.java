package io.rankwire.internal.progress;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.os.RunningClock;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The one way in which a thread waits, for one of some {@link Completion}s.
 *
 * <p>It drives the engine itself, so a message costs no hand-over between threads. It spins at first, with no clock and no
 * allocation. Then it yields between polls, since ranks may outnumber cores. At last it sleeps, leaves the engine to the
 * background thread, and becomes visible to deadlock detection.
 */
public final class Wait implements Runnable {
    /** How many completions of a list the first look covers. */
    public static final int FIRST_LOOK = 64;

    private static final long VIRTUAL_YIELD_NANOS = 100_000;
    private static final long BRIEF_NANOS = 200_000;
    private static final long MAX_DRIVING_NANOS = 50_000_000;
    private static final long SURVEY_NANOS = 1_000_000_000;
    private static final int MAX_CALLS_DESCRIBED = 3;

    enum Purpose {
        /** The program called a method that waits. */
        CALL,
        /** The program touched a tensor that the operation is using. */
        TENSOR
    }

    enum Limit {
        /** The group's timeout, which is an error. Only such a wait can be part of a deadlock. */
        TIMEOUT,
        /** The caller's own limit. */
        OWN,
        /** The caller's own limit, and interrupts are left for later. */
        OWN_UNINTERRUPTIBLE
    }

    public final Thread thread = Thread.currentThread();
    public final long startNanos;

    private final long limitStartNanos = RunningClock.nanoTime();
    private final ProgressEngine progress;
    private final Purpose purpose;
    private final Limit limit;
    private List<? extends Completion> awaited;
    private List<ProgressEngine> engines;
    /**
     * How many completions the next look covers. It doubles each time, so that a long list whose first ones end first costs
     * time in proportion to the wait, and not to its length.
     */
    private int reach = FIRST_LOOK;

    private boolean hasLookedAtAll;
    private int endedIndex;
    private long timeoutNanos;
    /** A future whose completion ends the wait too. */
    private @Nullable CompletableFuture<?> alternative;

    private volatile @Nullable Failure verdict;
    private volatile @Nullable String survey;
    private String site = "";

    Wait(List<? extends Completion> awaited, Purpose purpose, Limit limit) {
        this.awaited = awaited;
        this.progress = awaited.getFirst().progress;
        this.engines = List.of(progress);
        this.purpose = purpose;
        this.limit = limit;
        this.startNanos = progress.nowNanos();
        this.timeoutNanos = awaited.getFirst().timeoutNanos();
    }

    /** Waits within what the same call's earlier waits have left of the timeout, and returns about how long it took. */
    public static long untimed(Completion completion, long spentNanos) {
        return spin(completion, IdleStrategy.BUSY_POLL_COST) ? 0 : awaitSlow(completion, spentNanos);
    }

    @NotInlined
    private static long awaitSlow(Completion completion, long spentNanos) {
        Wait wait = new Wait(List.of(completion), Purpose.CALL, Limit.TIMEOUT);
        wait.await(wait.timeoutNanos - spentNanos);
        return wait.elapsedNanos();
    }

    /** Waits until a completion has let go of a tensor, within the timeout of whoever wants that. */
    public static void forTensor(Completion completion, long timeoutNanos) {
        if (!spin(completion, IdleStrategy.BUSY_POLL_COST)) {
            Wait wait = new Wait(List.of(completion), Purpose.TENSOR, Limit.TIMEOUT);
            wait.timeoutNanos = timeoutNanos;
            try {
                wait.await(timeoutNanos);
            } catch (Failure e) {
                e.endedTensorWait = true;
                throw e;
            }
        }
    }

    /** Waits until a completion has ended or a future is done, within what is left of a timeout. */
    public static void untilEither(
            Completion completion, CompletableFuture<?> future, long timeoutNanos, long spentNanos) {
        Wait wait = new Wait(List.of(completion), Purpose.CALL, Limit.TIMEOUT);
        wait.timeoutNanos = timeoutNanos;
        wait.alternative = future;
        wait.await(wait.timeoutNanos - spentNanos);
    }

    /** Waits within the timeout, and returns the lowest index of a completion that has ended. */
    public static int any(List<? extends Completion> completions) {
        Wait wait = new Wait(completions, Purpose.CALL, Limit.TIMEOUT);
        wait.await(wait.timeoutNanos);
        return wait.endedIndex;
    }

    /** Returns false if the limit passes first. */
    public static boolean timed(Completion completion, long nanos) {
        // One poll may copy many bytes, so the limit is looked at after the first that moves anything.
        return spin(completion, IdleStrategy.MAX_POLLS)
                || new Wait(List.of(completion), Purpose.CALL, Limit.OWN).await(nanos);
    }

    /** Like {@link #timed}, but leaves an interrupt for later. */
    public static boolean uninterruptibly(Completion completion, long nanos) {
        return spin(completion, IdleStrategy.BUSY_POLL_COST)
                || new Wait(List.of(completion), Purpose.CALL, Limit.OWN_UNINTERRUPTIBLE).await(nanos);
    }

    /** Waits for a moment at most, and returns whether it has ended. It minds neither interrupts nor the timeout. */
    public static boolean briefly(Completion completion) {
        return spin(completion, IdleStrategy.BUSY_POLL_COST) || yieldBriefly(completion);
    }

    @NotInlined
    private static boolean yieldBriefly(Completion completion) {
        ProgressEngine progress = completion.progress;
        long startNanos = System.nanoTime();
        for (long elapsed = 0; elapsed < BRIEF_NANOS; elapsed = System.nanoTime() - startNanos) {
            progress.idle.giveWay(elapsed);
            progress.poll(completion, 1, 1);
            if (completion.hasEnded()) {
                progress.idle.onYielded(0);
                progress.idle.leaveSharedCore();
                return true;
            }
        }
        return false;
    }

    private static boolean spin(Completion completion, int busyCost) {
        ProgressEngine progress = completion.progress;
        if (progress.flushDue) {
            progress.visit();
        }
        int polls = progress.idle.polls;
        while (!completion.hasEnded()) {
            if (polls <= 0) {
                return false;
            }
            polls = progress.poll(completion, polls, busyCost);
        }
        return true;
    }

    /** Returns what it waits for. Other threads may ask while it sleeps. */
    public List<? extends Completion> awaited() {
        return awaited;
    }

    /** A wait on several worlds can be ended by any of them, so none may take it for stuck. */
    public boolean isUntimed() {
        return limit == Limit.TIMEOUT && engines.size() == 1;
    }

    /** Returns whether its caller is prepared for it to throw, and it is on one world only. */
    public boolean mayFail() {
        return limit != Limit.OWN_UNINTERRUPTIBLE && engines.size() == 1;
    }

    @NotInlined
    boolean isOver() {
        int count = Math.min(reach, awaited.size());
        hasLookedAtAll = count == awaited.size();
        reach = (int) Math.min(Integer.MAX_VALUE, 2L * reach);
        for (int i = 0; i < count; i++) {
            Completion completion = awaited.get(i);
            if (completion.hasEnded()) {
                endedIndex = i;
                return true;
            }
            include(completion.progress);
        }
        return alternative != null && alternative.isDone();
    }

    private void include(ProgressEngine engine) {
        if (!engine.equals(progress) && !engines.contains(engine)) {
            engines = Stream.concat(engines.stream(), Stream.of(engine)).toList();
        }
    }

    /** Returns false if the caller's own limit passed. */
    private boolean await(long limitNanos) {
        if (drive(limitNanos)) {
            return true;
        }
        if (limit != Limit.TIMEOUT && elapsedNanos() >= limitNanos) {
            return false;
        }
        if (alternative != null) {
            // A handler on the future itself would count as the program's look at its error.
            var _ = CompletableFuture.allOf(alternative).whenComplete((_, _) -> run());
        }
        register();
        try {
            return sleep(limitNanos);
        } finally {
            unregister();
        }
    }

    private long elapsedNanos() {
        return RunningClock.nanoTime() - limitStartNanos;
    }

    @NotInlined
    private boolean drive(long limitNanos) {
        long patienceNanos = thread.isVirtual() ? VIRTUAL_YIELD_NANOS : progress.idle.patienceNanos();
        long workedAt = 0;
        long elapsed = 0;
        long wastedNanos = 0;
        boolean worked = true;
        while (!isOver()) {
            if (thread.isInterrupted() && !hasLookedAtAll) {
                // One further down the list may have ended.
                continue;
            }
            if (elapsed >= Math.min(limitNanos, MAX_DRIVING_NANOS) || elapsed - workedAt > patienceNanos) {
                progress.idle.onYielded(wastedNanos);
                return false;
            }
            checkInterrupt();
            if (!worked) {
                // A wait has wasted nothing during another rank's turn, and sleeping would cost both of them more.
                workedAt += progress.idle.giveWay(elapsed - workedAt);
            }
            worked = pollOnce();
            elapsed = elapsedNanos();
            wastedNanos = Math.max(wastedNanos, elapsed - workedAt);
            workedAt = worked ? elapsed : workedAt;
        }
        progress.idle.onYielded(wastedNanos);
        progress.idle.leaveSharedCore();
        return true;
    }

    /** Returns whether anything moved, which takes more than the one poll allowed. */
    private boolean pollOnce() {
        boolean worked = false;
        for (int i = 0; i < engines.size(); i++) {
            worked |= engines.get(i).poll(awaited.getFirst(), 1, 2) < 0;
        }
        return worked;
    }

    private void checkInterrupt() {
        if (limit != Limit.OWN_UNINTERRUPTIBLE && thread.isInterrupted()) {
            throw new Failure.Interrupted(progress.who() + ": interrupted in " + describe());
        }
    }

    void register() {
        awaited = List.copyOf(awaited);
        awaited.forEach(completion -> include(completion.progress));
        reach = awaited.size();
        for (ProgressEngine engine : engines) {
            engine.run(() -> {
                engine.callers.addCurrentThread();
                engine.waits.add(this);
            });
            if (engine.background != null) {
                engine.background.takeOver();
            }
        }
    }

    void unregister() {
        for (ProgressEngine engine : engines) {
            engine.run(() -> engine.waits.remove(this));
        }
    }

    private boolean sleep(long limitNanos) {
        boolean interrupted = false;
        try {
            while (true) {
                boolean over = isOver();
                // The verdict comes first: the operation may have failed only because a peer exited on getting it.
                Failure failure = verdict;
                if (failure != null) {
                    throw failure;
                }
                if (over) {
                    return true;
                }
                checkInterrupt();
                long leftNanos = limitNanos - elapsedNanos();
                if (leftNanos <= 0 && limit == Limit.TIMEOUT) {
                    throw timeout();
                } else if (leftNanos <= 0) {
                    return false;
                }
                long napNanos = Math.min(leftNanos, progress.beforeSleep.getAsLong());
                interrupted |= limit == Limit.OWN_UNINTERRUPTIBLE && Thread.interrupted();
                LockSupport.parkNanos(this, napNanos);
            }
        } finally {
            if (interrupted) {
                thread.interrupt();
            }
        }
    }

    private Failure timeout() {
        progress.run(() -> progress.client.survey(report -> {
            survey = report;
            run();
        }));
        long surveyEnd = elapsedNanos() + SURVEY_NANOS;
        while (survey == null && elapsedNanos() < surveyEnd && !thread.isInterrupted()) {
            LockSupport.parkNanos(this, surveyEnd - elapsedNanos());
        }
        return new Failure.Timeout(progress.who() + ": " + describe() + " timed out after "
                + Words.duration(timeoutNanos)
                + "; if the job is only slow, raise "
                + (timeoutNanos == progress.timeoutNanos ? "the timeout (RANKWIRE_TIMEOUT)" : "the group's timeout")
                + (survey == null ? "" : "\n" + survey));
    }

    /** Wakes the thread. */
    @Override
    public void run() {
        LockSupport.unpark(thread);
    }

    void fail(Failure failure) {
        verdict = failure;
        run();
    }

    @Nullable
    String verdict() {
        Failure failure = verdict;
        return failure == null ? null : failure.getMessage();
    }

    /** Returns the program's file and line, which are looked up when a report first needs them. */
    public String site(Function<Thread, String> lookUp) {
        site = site.isEmpty() ? lookUp.apply(thread) : site;
        return site;
    }

    public String describe() {
        if (awaited.size() > 1) {
            String more = awaited.size() > MAX_CALLS_DESCRIBED ? ", ... of " + awaited.size() : "";
            return awaited.stream()
                    .limit(MAX_CALLS_DESCRIBED)
                    .map(Completion::describe)
                    .collect(Collectors.joining(", ", "awaitAny of ", more));
        }
        Completion completion = awaited.getFirst();
        if (purpose == Purpose.TENSOR) {
            return "use of a tensor, which waits for " + completion.describe();
        }
        return (completion.isBlocking() ? "" : "await of ") + completion.describe();
    }
}
