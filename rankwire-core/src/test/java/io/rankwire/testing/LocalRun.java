package io.rankwire.testing;

import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;

/** Runs a scenario under {@link Rankwire#runLocal}, with a deadline. */
final class LocalRun {
    private final Set<Thread> rankThreads = ConcurrentHashMap.newKeySet();
    private final AtomicReference<AssertionError> firstFailure = new AtomicReference<>();
    private final Warnings warnings = Warnings.fromNow();

    private LocalRun() {}

    static void run(int ranks, Tuning tuning, Scenario scenario) {
        LocalRun run = new LocalRun();
        run.await(new FutureTask<>(
                () -> Rankwire.runLocal(ranks, tuning.builder().build(), world -> run.rank(world, scenario)), null));
    }

    private void rank(ProcessGroup world, Scenario scenario) throws Exception {
        rankThreads.add(Thread.currentThread());
        try {
            scenario.run(world);
        } catch (Exception | Error e) {
            if (firstFailure.compareAndSet(null, new AssertionError("rank " + world.rank() + " failed: " + e, e))) {
                // An abort does not reach a rank that waits for a cue.
                rankThreads.remove(Thread.currentThread());
                rankThreads.forEach(Thread::interrupt);
            }
            throw e;
        }
    }

    private void await(FutureTask<?> task) {
        Thread.ofPlatform().daemon().name("run-local").start(task);
        try {
            task.get(Transport.DEADLINE.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException e) {
            firstFailure.compareAndSet(null, new AssertionError("runLocal failed: " + e.getCause(), e.getCause()));
        } catch (TimeoutException | InterruptedException e) {
            firstFailure.compareAndSet(
                    null, new AssertionError("the ranks hung\n" + warnings.containing("") + "\n" + Threads.dump(), e));
            rankThreads.forEach(Thread::interrupt);
        }
        AssertionError failure = firstFailure.get();
        if (failure != null) {
            throw failure;
        }
    }
}
