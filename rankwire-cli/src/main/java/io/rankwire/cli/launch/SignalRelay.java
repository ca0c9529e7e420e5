package io.rankwire.cli.launch;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.outcome.RankFailure;
import io.rankwire.cli.launch.process.Reaper;
import io.rankwire.cli.launch.process.Signal;
import io.rankwire.internal.store.Deadline;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Turns the launcher's signals into events for the running attempt. While there is none, a signal that ends the job ends
 * the launcher at once. Thread-safe.
 */
final class SignalRelay implements AutoCloseable {
    private static final int KILLED = RankFailure.SIGNAL_BASE + 9;

    /** What schedulers send ahead of the end. */
    private static final List<String> WARNINGS = List.of("USR1", "USR2");

    /** How long after the ranks' time the launcher may still be reporting. The {@link Reaper} takes what is left. */
    private static final Duration REPORTING_LIMIT = Duration.ofSeconds(3);

    private static final Duration REPORTING_LIMIT_WITH_TRACE = Duration.ofMinutes(1);

    /** The processes of a group get a signal at nearly the same time, and notice it within this. */
    private static final Duration SKEW = Duration.ofMillis(200);

    private final Duration limit;
    private final CountDownLatch signalled = new CountDownLatch(1);

    /**
     * A process that dies of a SIGINT to the whole process group, as a terminal's is. The ranks have then got it too, and
     * a second one would break into Python's handling of the first. It is there once the handlers are.
     */
    private final CompletableFuture<Process> groupMember;

    private @Nullable Consumer<Event> events;
    private OptionalInt exitCode = OptionalInt.empty();

    SignalRelay(Job job) {
        limit = job.shutdown().timeout().plus(job.trace() != null ? REPORTING_LIMIT_WITH_TRACE : REPORTING_LIMIT);
        // On another core, as it takes 25 ms.
        groupMember = CompletableFuture.supplyAsync(
                () -> install(job.shutdown().signals()), Thread.ofPlatform().daemon()::start);
    }

    private Process install(Set<String> stopSignals) {
        for (String name : WARNINGS) {
            Signal.handle(name, this::onWarning);
        }
        for (String name : stopSignals) {
            try {
                Signal.handle(name, this::onStop);
            } catch (IllegalArgumentException e) {
                throw new LaunchException(
                        "cannot handle SIG" + name + " (" + e.getMessage() + "); take it out of --signals-to-handle",
                        e);
            }
        }
        try {
            return new ProcessBuilder("/bin/sh", "-c", "trap '' HUP QUIT USR1 USR2; read -r line")
                    .redirectOutput(Redirect.DISCARD)
                    .redirectError(Redirect.DISCARD)
                    .start();
        } catch (IOException e) {
            throw new LaunchException("cannot start /bin/sh (" + e.getMessage() + ")", e);
        }
    }

    void relayTo(Consumer<Event> attempt) {
        try {
            groupMember.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof LaunchException refusal ? refusal : e;
        }
        synchronized (this) {
            events = attempt;
        }
    }

    /** Returns the launcher's exit code if a signal has ended the job. */
    synchronized OptionalInt stopRelaying() {
        events = null;
        return exitCode;
    }

    /** Returns whether a rank has ended of a signal that is ending the whole job. */
    boolean isEndingJob(int exitCode) throws InterruptedException {
        return RankFailure.meansStopped(exitCode)
                && exitCode != KILLED
                && signalled.await(SKEW.toMillis(), MILLISECONDS);
    }

    private synchronized void onWarning(Signal signal) {
        if (events != null) {
            events.accept(new Event.Warned(signal.name()));
        }
    }

    /** Runs on a thread of its own. That also ends a launcher which is stuck, as on an output that nobody reads. */
    private void onStop(Signal signal) {
        Deadline deadline = Deadline.after(relay(signal));
        while (!deadline.hasPassed()) {
            LockSupport.parkNanos(SKEW.toNanos());
        }
        System.exit(stopRelaying().orElseThrow());
    }

    /** Returns how long the launcher may still run. */
    private synchronized Duration relay(Signal signal) {
        boolean first = exitCode.isEmpty();
        boolean ctrlC = signal.name().equals("INT");
        if (first) {
            exitCode = OptionalInt.of(RankFailure.SIGNAL_BASE + signal.number());
            signalled.countDown();
        }
        if (events == null) {
            if (first) {
                System.exit(exitCode.getAsInt());
            }
            return REPORTING_LIMIT;
        }
        if (first) {
            events.accept(new Event.Interrupted(
                    signal.name(), exitCode.getAsInt(), ctrlC && hasReachedGroup(), "the launcher got " + signal));
        } else if (ctrlC) {
            events.accept(new Event.InterruptedAgain());
            return REPORTING_LIMIT;
        }
        return limit;
    }

    private boolean hasReachedGroup() {
        try {
            return groupMember.join().waitFor(SKEW);
        } catch (InterruptedException e) {
            throw new IllegalStateException("nothing interrupts this thread", e);
        }
    }

    /** Waits for the process, as the JVM's exit is slow while one of its threads does. */
    @Override
    public void close() {
        groupMember
                .thenCompose(process -> process.destroyForcibly().onExit())
                .exceptionally(_ -> null)
                .join();
    }
}
