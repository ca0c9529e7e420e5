package io.rankwire.cli.launch;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import io.rankwire.cli.launch.outcome.Outcome;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.cli.launch.process.Reaper;
import io.rankwire.cli.launch.program.Program;
import io.rankwire.cli.launch.rendezvous.Credentials;
import io.rankwire.cli.launch.rendezvous.Rendezvous;
import io.rankwire.cli.trace.TraceCollector;
import java.io.IOException;
import java.util.Map;

/** Runs this node's share of a job: prepares the programs once, then makes attempts until one succeeds or none is left. */
public final class Launcher {
    private Launcher() {}

    /**
     * Returns the exit code, once no rank is left.
     *
     * @throws LaunchException if the job cannot start
     */
    public static int run(Job job) throws IOException, InterruptedException {
        try (SignalRelay signals = new SignalRelay(job.trace() != null);
                Reaper reaper = new Reaper()) {
            Credentials credentials = Credentials.of(job, System.getenv());
            Map<Segment, Program> programs =
                    Program.resolveAll(job, reaper.folder().resolve("classes"));
            TraceCollector traces = new TraceCollector(job, reaper.folder().resolve("trace"));
            for (int restarts = 0; ; restarts++) {
                Outcome outcome;
                boolean traced;
                // A new store each time, so that no rank finds the addresses of the attempt before.
                try (Rendezvous rendezvous = new Rendezvous(job.topology(), credentials)) {
                    Attempt attempt = new Attempt(job, reaper, restarts);
                    rendezvous.join(attempt::post);
                    signals.relayTo(attempt);
                    outcome = attempt.run(new RankCommand(
                            job, programs, traces.variables(), rendezvous.port(), credentials, restarts));
                    // Now, as leaving may wait for other nodes, and a signal then ends the launcher at once.
                    traced = traces.write();
                    if (outcome.succeeded()) {
                        signals.stopRelaying();
                    }
                    rendezvous.leave(outcome);
                }
                if (outcome.succeeded()) {
                    return traced ? 0 : 1;
                }
                Console.say(outcome.describe());
                if (restarts == job.maxRestarts() || signals.signalled()) {
                    return outcome.exitCode();
                }
                Console.say("restarting all ranks (" + (restarts + 1) + " of " + job.maxRestarts() + ")");
            }
        }
    }
}
