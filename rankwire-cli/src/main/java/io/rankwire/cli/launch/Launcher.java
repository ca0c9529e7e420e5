package io.rankwire.cli.launch;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.outcome.Outcome;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.cli.launch.process.Reaper;
import io.rankwire.cli.launch.program.Program;
import io.rankwire.cli.launch.rendezvous.Credentials;
import io.rankwire.cli.launch.rendezvous.Rendezvous;
import io.rankwire.cli.trace.TraceCollector;
import java.io.IOException;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Runs this node's share of a job: prepares the programs once, then makes attempts until one succeeds or none is left. */
public final class Launcher {
    private final Job job;
    private final SignalRelay signals;
    private final Reaper reaper;
    private final Credentials credentials;
    private final Map<Segment, Program> programs;
    private final TraceCollector traces;

    private Launcher(Job job, SignalRelay signals, Reaper reaper) throws IOException {
        this.job = job;
        this.signals = signals;
        this.reaper = reaper;
        this.credentials = Credentials.of(job, System.getenv());
        this.programs = Program.resolveAll(job, reaper.folder().resolve("classes"));
        this.traces = new TraceCollector(job, reaper.folder().resolve("trace"));
    }

    /**
     * Returns the exit code, once no rank is left.
     *
     * @throws LaunchException if the job cannot start
     */
    public static int run(Job job) throws IOException, InterruptedException {
        try (SignalRelay signals = new SignalRelay(job);
                Reaper reaper = new Reaper()) {
            return new Launcher(job, signals, reaper).makeAttempts();
        }
    }

    private int makeAttempts() throws IOException, InterruptedException {
        int restarts = 0;
        int replacements = 0;
        while (true) {
            BlockingQueue<Event> events = new LinkedBlockingQueue<>();
            // A new store each time, so that no rank finds the addresses of the attempt before.
            try (Rendezvous rendezvous = new Rendezvous(job, credentials)) {
                restarts = rendezvous.join(restarts, replacements, events::add);
                signals.relayTo(events::add);
                Outcome outcome = attempt(rendezvous, restarts, events);
                // Now, as leaving may wait for other nodes, and a signal then ends the launcher at once.
                boolean traced = traces.write();
                boolean printed = Console.checkWritten();
                rendezvous.report(outcome);
                if (!outcome.succeeded()) {
                    Console.say(outcome.describe());
                }
                OptionalInt signalled = signals.stopRelaying();
                if (signalled.isPresent()) {
                    return signalled.getAsInt();
                }
                if (!rendezvous.leave(outcome)) {
                    return outcome.succeeded() && !(traced && printed) ? 1 : outcome.exitCode();
                }
                replacements = rendezvous.roster().ownReplacements();
            }
            restarts++;
            Console.say("restarting all ranks (" + restarts + " of "
                    + job.recovery().maxRestarts() + ")");
        }
    }

    private Outcome attempt(Rendezvous rendezvous, int restarts, BlockingQueue<Event> events)
            throws IOException, InterruptedException {
        RankCommand command = new RankCommand(
                job, rendezvous.topology(), programs, traces.variables(), rendezvous.port(), credentials, restarts);
        try (Ranks ranks = new Ranks(job, command, reaper, restarts, events::add)) {
            return new Attempt(job, rendezvous, ranks, events).run(signals);
        }
    }
}
