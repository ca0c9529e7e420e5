package io.rankwire.cli.launch;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.outcome.Outcome;
import io.rankwire.cli.launch.outcome.RankFailure;
import io.rankwire.cli.launch.output.RankOutput;
import io.rankwire.cli.launch.process.RankProcess;
import io.rankwire.cli.launch.process.Reaper;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BooleanSupplier;

/** One run of this node's ranks, from their start until all have ended. Owned by the launcher's main thread. */
final class Attempt {
    /** Time for the others to notice a death, which takes up to 1 s, and to print errors of their own. */
    private static final Duration GRACE = Duration.ofMillis(1500);

    private static final Duration AFTER_SIGTERM = Duration.ofMillis(1500);
    private static final Duration AFTER_SIGKILL = Duration.ofSeconds(5);

    private final Job job;
    private final Reaper reaper;
    private final int restarts;
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
    private final Map<Integer, RankProcess> ranks = new HashMap<>();
    private final Outcome outcome = new Outcome();
    private int exited;

    Attempt(Job job, Reaper reaper, int restarts) {
        this.job = job;
        this.reaper = reaper;
        this.restarts = restarts;
    }

    /** May be called by any thread. */
    void post(Event event) {
        events.add(event);
    }

    /** Returns when no rank is left. All is printed by then, except the first cause. */
    Outcome run(RankCommand command) throws IOException, InterruptedException {
        Path crashSocket = reaper.folder().resolve(restarts + ".sock");
        try (var _ = new CrashListener(crashSocket, job.topology().ranksPerNode(), this::post)) {
            for (int localRank = 0; localRank < job.topology().ranksPerNode(); localRank++) {
                start(job.topology().worldRank(localRank), command.forRank(localRank, crashSocket));
            }
            while (!allExited() && outcome.succeeded()) {
                handle(events.take());
            }
            handleFor(GRACE, () -> allExited() || outcome.interrupted());
            stopRanks();
        }
        finishOutput();
        return outcome;
    }

    private void start(int rank, ProcessBuilder command) {
        RankOutput output = new RankOutput(rank, job.logDir(), restarts);
        ranks.put(rank, new RankProcess(rank, command, output, reaper, this::post));
    }

    private void stopRanks() throws InterruptedException {
        outcome.beginStopping();
        // Listed once, as a rank's children cannot be traced to it after it has ended.
        List<ProcessHandle> processes =
                ranks.values().stream().flatMap(rank -> rank.family().stream()).toList();
        processes.forEach(ProcessHandle::destroy);
        handleFor(AFTER_SIGTERM, this::allExited);
        processes.forEach(ProcessHandle::destroyForcibly);
        handleFor(AFTER_SIGKILL, this::allExited);
    }

    private void handleFor(Duration limit, BooleanSupplier done) throws InterruptedException {
        long deadlineNanos = System.nanoTime() + limit.toNanos();
        while (!done.getAsBoolean()) {
            Event event = events.poll(deadlineNanos - System.nanoTime(), NANOSECONDS);
            if (event == null) {
                return;
            }
            handle(event);
        }
    }

    private void handle(Event event) {
        if (event instanceof Event.Exited) {
            exited++;
        }
        outcome.add(event);
    }

    private boolean allExited() {
        return exited == ranks.size();
    }

    private void finishOutput() throws IOException, InterruptedException {
        for (RankProcess rank : ranks.values()) {
            rank.output().drain();
        }
        RankFailure cause = outcome.firstCause();
        for (RankFailure failure : outcome.failures()) {
            RankOutput output = requireNonNull(ranks.get(failure.rank())).output();
            output.log(failure.describe());
            if (!failure.equals(cause)) {
                output.print(cause == null ? failure.describe() : failure.describeBeside(cause));
            }
        }
        for (RankProcess rank : ranks.values()) {
            rank.output().closeLog();
        }
    }
}
