package io.rankwire.internal.engine;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A thread waiting for one of some operations to end.
 *
 * <p>It drives the engine itself, so a message costs no hand-over between threads. It spins at first, with no clock and no
 * allocation. Then it yields between polls, since ranks may outnumber cores. At last it sleeps, leaves the engine to the
 * background thread, and becomes visible to deadlock detection.
 */
final class Wait implements Runnable {
    private static final long YIELD_NANOS = 2_000_000;
    private static final long VIRTUAL_YIELD_NANOS = 100_000;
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

    final Operation[] operations;
    final Thread thread = Thread.currentThread();
    final long startNanos;

    private final Engine engine;
    private final Engine[] engines;
    private final Purpose purpose;
    private final Limit limit;

    /** A future whose completion ends the wait too. */
    private @Nullable CompletableFuture<?> alternative;

    private volatile @Nullable String verdict;
    private volatile @Nullable String survey;

    /** The program's file and line, looked up when a report first needs it. */
    @Nullable
    String site;

    Wait(Operation[] operations, Purpose purpose, Limit limit) {
        this.operations = operations;
        this.engine = operations[0].engine;
        this.engines = operations.length == 1
                ? new Engine[] {engine}
                : Arrays.stream(operations).map(o -> o.engine).distinct().toArray(Engine[]::new);
        this.purpose = purpose;
        this.limit = limit;
        this.startNanos = engine.clock.getAsLong();
    }

    static void untimed(Operation operation, Purpose purpose) {
        untimed(operation, purpose, 0);
    }

    /** Waits within what the same call's earlier waits have left of the timeout, and returns about how long it took. */
    static long untimed(Operation operation, Purpose purpose, long spentNanos) {
        return operation.hasEnded() && !operation.engine.flushDue ? 0 : awaitPending(operation, purpose, spentNanos);
    }

    private static long awaitPending(Operation operation, Purpose purpose, long spentNanos) {
        if (spin(operation, Spin.BUSY_POLL_COST)) {
            return 0;
        }
        Wait wait = new Wait(new Operation[] {operation}, purpose, Limit.TIMEOUT);
        wait.await(operation.engine.limits.timeoutNanos() - spentNanos);
        return wait.elapsedNanos();
    }

    /** Waits until an operation has ended or a future is done, within what is left of the timeout. */
    static void untilEither(Operation operation, CompletableFuture<?> future, long spentNanos) {
        Wait wait = new Wait(new Operation[] {operation}, Purpose.CALL, Limit.TIMEOUT);
        wait.alternative = future;
        wait.await(operation.engine.limits.timeoutNanos() - spentNanos);
    }

    static void any(Operation[] operations) {
        Wait wait = new Wait(operations, Purpose.CALL, Limit.TIMEOUT);
        wait.await(wait.engine.limits.timeoutNanos());
    }

    static boolean timed(Operation operation, long nanos) {
        // One poll may copy megabytes, so the limit is looked at after the first that moves anything.
        return spin(operation, Spin.MAX_POLLS)
                || new Wait(new Operation[] {operation}, Purpose.CALL, Limit.OWN).await(nanos);
    }

    static boolean uninterruptibly(Operation operation, long nanos) {
        return spin(operation, Spin.BUSY_POLL_COST)
                || new Wait(new Operation[] {operation}, Purpose.CALL, Limit.OWN_UNINTERRUPTIBLE).await(nanos);
    }

    private static boolean spin(Operation operation, int busyPollCost) {
        Engine engine = operation.engine;
        if (engine.flushDue) {
            engine.visit();
        }
        for (int spins = engine.spin.polls; !operation.hasEnded(); spins--) {
            if (spins <= 0) {
                return false;
            }
            if (engine.poll()) {
                spins -= busyPollCost;
            } else {
                Thread.onSpinWait();
            }
        }
        return true;
    }

    /** A wait on several worlds can be ended by any of them, so none may take it for stuck. */
    boolean isUntimed() {
        return limit == Limit.TIMEOUT && engines.length == 1;
    }

    boolean isOver() {
        for (Operation operation : operations) {
            if (operation.hasEnded()) {
                return true;
            }
        }
        return alternative != null && alternative.isDone();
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
            var _ = alternative.whenComplete((_, _) -> run());
        }
        register();
        try {
            return sleep(limitNanos);
        } finally {
            unregister();
        }
    }

    private long elapsedNanos() {
        return engine.clock.getAsLong() - startNanos;
    }

    private boolean drive(long limitNanos) {
        long patienceNanos = thread.isVirtual() ? VIRTUAL_YIELD_NANOS : YIELD_NANOS;
        long workedAt = 0;
        long elapsed = 0;
        while (!isOver()) {
            if (elapsed >= Math.min(limitNanos, MAX_DRIVING_NANOS) || elapsed - workedAt > patienceNanos) {
                return false;
            }
            checkInterrupt();
            boolean worked = false;
            for (Engine each : engines) {
                worked |= each.poll();
            }
            if (!worked) {
                engine.spin.giveWay();
            }
            elapsed = elapsedNanos();
            workedAt = worked ? elapsed : workedAt;
        }
        engine.spin.moveIfCrowded();
        return true;
    }

    private void checkInterrupt() {
        if (limit != Limit.OWN_UNINTERRUPTIBLE && thread.isInterrupted()) {
            throw new Failure.Interrupted(operations[0].group.who() + ": interrupted in " + describe());
        }
    }

    void register() {
        for (Engine each : engines) {
            each.enter();
            try {
                each.waits.add(this);
                for (Operation operation : operations) {
                    if (operation.engine.equals(each)) {
                        operation.watch(this);
                    }
                }
            } finally {
                each.unlock();
            }
            if (each.background != null) {
                each.background.takeOver();
            }
        }
    }

    void unregister() {
        for (Engine each : engines) {
            each.lock();
            try {
                each.waits.remove(this);
                for (Operation operation : operations) {
                    if (operation.engine.equals(each)) {
                        operation.unwatch(this);
                    }
                }
            } finally {
                each.unlock();
            }
        }
    }

    private boolean sleep(long limitNanos) {
        boolean interrupted = false;
        try {
            while (true) {
                boolean over = isOver();
                // The verdict comes first: the operation may have failed only because a peer exited on getting it.
                String report = verdict;
                if (report != null) {
                    throw new Failure.Deadlock(report);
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
                interrupted |= limit == Limit.OWN_UNINTERRUPTIBLE && Thread.interrupted();
                LockSupport.parkNanos(this, leftNanos);
            }
        } finally {
            if (interrupted) {
                thread.interrupt();
            }
        }
    }

    private Failure.Timeout timeout() {
        engine.lock();
        try {
            engine.investigator.survey(report -> {
                survey = report;
                run();
            });
        } finally {
            engine.unlock();
        }
        long surveyEnd = elapsedNanos() + SURVEY_NANOS;
        while (survey == null && elapsedNanos() < surveyEnd && !thread.isInterrupted()) {
            LockSupport.parkNanos(this, surveyEnd - elapsedNanos());
        }
        return new Failure.Timeout(operations[0].group.who() + ": " + describe() + " timed out after "
                + Words.duration(engine.limits.timeoutNanos())
                + "; if the job is only slow, raise the timeout (RANKWIRE_TIMEOUT)"
                + (survey == null ? "" : "\n" + survey));
    }

    /** Wakes the thread. */
    @Override
    public void run() {
        LockSupport.unpark(thread);
    }

    void convict(String report) {
        verdict = report;
        run();
    }

    @Nullable
    String verdict() {
        return verdict;
    }

    String describe() {
        if (operations.length > 1) {
            String more = operations.length > MAX_CALLS_DESCRIBED ? ", ... of " + operations.length : "";
            return Arrays.stream(operations)
                    .limit(MAX_CALLS_DESCRIBED)
                    .map(Operation::describe)
                    .collect(Collectors.joining(", ", "awaitAny of ", more));
        }
        Operation operation = operations[0];
        if (purpose == Purpose.TENSOR) {
            return "use of a tensor, which waits for " + operation.describe();
        }
        return (operation.blocking ? "" : "await of ") + operation.describe();
    }
}
