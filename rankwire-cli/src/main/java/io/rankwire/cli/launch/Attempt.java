package io.rankwire.cli.launch;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.outcome.Outcome;
import io.rankwire.cli.launch.outcome.RankFailure;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.cli.launch.output.RankOutput;
import io.rankwire.cli.launch.process.Processes;
import io.rankwire.cli.launch.process.RankProcess;
import io.rankwire.cli.launch.rendezvous.Rendezvous;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.store.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.function.BooleanSupplier;

/** One run of this node's ranks, from their start until all have ended. Owned by the launcher's main thread. */
final class Attempt {
    /** Time for the others to notice a death, which takes up to 1 s, and to print errors of their own. */
    static final Duration GRACE = Duration.ofMillis(1500);

    private static final Duration AFTER_SIGKILL = Duration.ofSeconds(5);

    /** The end of a rank's child is no event, and has to be looked for. */
    private static final long POLL_MILLIS = 50;

    private static final long FREEZE_CHECK_MILLIS = 200;

    private final Job job;
    private final Rendezvous rendezvous;
    private final Ranks ranks;
    private final BlockingQueue<Event> events;
    private final Outcome outcome = new Outcome();
    private boolean interruptedAgain;

    Attempt(Job job, Rendezvous rendezvous, Ranks ranks, BlockingQueue<Event> events) {
        this.job = job;
        this.rendezvous = rendezvous;
        this.ranks = ranks;
        this.events = events;
    }

    /** Returns when no rank is left. All is printed by then, except the first cause. */
    Outcome run(SignalRelay signals) throws IOException, InterruptedException {
        Topology topology = rendezvous.topology();
        for (int localRank = 0; localRank < topology.ranksPerNode(); localRank++) {
            ranks.start(topology.worldRank(localRank));
        }
        if (job.recovery().sparesSurvivors()) {
            supervise(new Supervisor(job.recovery(), ranks, rendezvous.roster(), signals, outcome));
        }
        while (isRunning()) {
            Event event = events.take();
            observe(event);
            outcome.add(event);
        }
        if (!outcome.succeeded()) {
            // A signal to the whole job may end a rank before the launcher has handled it.
            boolean signalled = !outcome.failures().isEmpty()
                    && signals.isEndingJob(outcome.failures().iterator().next().jobExitCode());
            handleFor(GRACE, () -> (allExited() && !signalled) || outcome.interrupted());
            stopRanks();
        }
        finishOutput();
        return outcome;
    }

    private void supervise(Supervisor supervisor) throws IOException, InterruptedException {
        while (isRunning()) {
            Event event = events.poll(FREEZE_CHECK_MILLIS, MILLISECONDS);
            if (event == null) {
                supervisor.killFrozenRanks();
            } else {
                observe(event);
                supervisor.handle(event);
            }
        }
    }

    private boolean isRunning() {
        return !allExited() && outcome.succeeded();
    }

    private void stopRanks() throws IOException, InterruptedException {
        outcome.beginStopping();
        // Listed now, as a child with an environment of its own cannot be traced to a rank that has ended.
        List<ProcessHandle> processes = ranks.families();
        Event.Interrupted interruption = outcome.interruption();
        String overdue = interruption == null ? terminate(processes) : shutDown(interruption, processes);
        List<Integer> late = List.copyOf(ranks.running().keySet());
        boolean kills = !allEnded(processes);
        ranks.families().forEach(ProcessHandle::destroyForcibly);
        processes.forEach(ProcessHandle::destroyForcibly);
        handleFor(AFTER_SIGKILL, this::allExited);
        if (kills) {
            ranks.drain();
            Console.say("had to kill " + (late.isEmpty() ? "processes that the ranks had started" : Words.ranks(late))
                    + ", still running " + overdue);
        }
    }

    /** Ends the survivors of a failure. Returns words for the time that they were given. */
    private String terminate(List<ProcessHandle> processes) throws IOException, InterruptedException {
        Processes.signal("TERM", processes);
        handleFor(GRACE, () -> allEnded(processes));
        return Words.duration(GRACE.toNanos()) + " after SIGTERM";
    }

    /** Passes a signal on, and leaves time for a checkpoint. A script may end of it while its program is writing one. */
    private String shutDown(Event.Interrupted interruption, List<ProcessHandle> processes)
            throws IOException, InterruptedException {
        if (!interruption.reachedRanks()) {
            Processes.signal(interruption.signal(), processes);
        }
        rendezvous.announce(interruption);
        boolean ctrlC = interruption.signal().equals("INT");
        String timeout = Words.duration(job.shutdown().timeout().toNanos());
        Console.say(interruption.description() + "; the ranks have " + timeout + " to end"
                + (ctrlC ? " (Ctrl-C again kills them)" : ""));
        Deadline deadline = Deadline.after(job.shutdown().timeout());
        handleUntil(deadline, () -> allExited() || interruptedAgain);
        if (ctrlC && allExited()) {
            // What a shell runs in the background ignores SIGINT.
            Processes.signal("TERM", processes);
        }
        handleUntil(deadline, () -> allEnded(processes) || interruptedAgain);
        return interruptedAgain
                ? "at the second interrupt"
                : timeout + " after SIG" + interruption.signal() + "; --shutdown-timeout sets that time";
    }

    private void handleFor(Duration limit, BooleanSupplier done) throws IOException, InterruptedException {
        handleUntil(Deadline.after(limit), done);
    }

    private void handleUntil(Deadline deadline, BooleanSupplier done) throws IOException, InterruptedException {
        while (!done.getAsBoolean() && !deadline.hasPassed()) {
            Event event = events.poll(POLL_MILLIS, MILLISECONDS);
            if (event != null) {
                observe(event);
                outcome.add(event);
            }
        }
    }

    /** Does what an event calls for in any phase. */
    private void observe(Event event) throws IOException, InterruptedException {
        if (event instanceof Event.Exited exit) {
            ranks.running().remove(exit.rank());
        } else if (event instanceof Event.Warned warning) {
            // Not to their children, which would die of it.
            Processes.signal(
                    warning.signal(),
                    ranks.running().values().stream().map(RankProcess::handle).toList());
            Console.say("passed SIG" + warning.signal() + " on to the ranks");
        } else if (event instanceof Event.InterruptedAgain) {
            interruptedAgain = true;
        }
    }

    private boolean allExited() {
        return ranks.running().isEmpty();
    }

    private boolean allEnded(List<ProcessHandle> processes) {
        return allExited() && processes.stream().allMatch(Processes::hasEnded);
    }

    private void finishOutput() throws InterruptedException {
        ranks.drain();
        for (RankFailure failure : outcome.failures()) {
            RankFailure cause = outcome.firstCause();
            RankOutput output = ranks.output(failure.rank());
            output.log(failure.describe());
            if (!failure.equals(cause)) {
                output.print(cause == null ? failure.describe() : failure.describeBeside(cause));
            }
        }
    }
}
