package io.rankwire.cli.launch;

import java.io.IOException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Runs this node's share of a job: prepares the programs once, then makes attempts until one succeeds or none is left. */
public final class Launcher {
    static final String TOKEN_VARIABLE = "RANKWIRE_TOKEN";
    private static final int TOKEN_BYTES = 32;

    private Launcher() {}

    /**
     * Returns the exit code, once no rank is left.
     *
     * @throws LaunchException if the job cannot start
     */
    public static int run(Job job) throws IOException, InterruptedException {
        try (SignalRelay signals = new SignalRelay(job.trace() != null);
                Janitor janitor = new Janitor()) {
            String token = token(job);
            Map<Segment, Program> programs =
                    Program.resolveAll(job, janitor.folder().resolve("classes"));
            Tracing tracing = new Tracing(job, janitor.folder().resolve("trace"));
            for (int restarts = 0; ; restarts++) {
                Outcome outcome;
                boolean traced;
                // A new store each time, so that no rank finds the addresses of the attempt before.
                try (Rendezvous rendezvous = new Rendezvous(job.topology(), token)) {
                    Attempt attempt = new Attempt(job, janitor, restarts);
                    rendezvous.join(attempt::post);
                    signals.relayTo(attempt);
                    outcome = attempt.run(
                            new RankCommand(job, programs, tracing.jvmOptions(), rendezvous.port(), token, restarts));
                    // Now, as leaving may wait for other nodes, and a signal then ends the launcher at once.
                    traced = tracing.write();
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

    /**
     * Launchers on several nodes have no safe way to agree on a random token, and a command may be PyTorch, which cannot
     * present one. In those jobs it is the user's or none.
     */
    private static @Nullable String token(Job job) {
        String given = System.getenv(TOKEN_VARIABLE);
        if (given != null && !given.isEmpty()) {
            if (job.hasCommands() && job.usesGloo()) {
                throw new LaunchException(TOKEN_VARIABLE + " is set, but a PyTorch rank cannot present a token, so the"
                        + " store would turn it away; unset the variable for this job");
            }
            return given;
        }
        if (job.topology().nodes() > 1 || job.hasCommands()) {
            return null;
        }
        byte[] secret = new byte[TOKEN_BYTES];
        new SecureRandom().nextBytes(secret);
        return HexFormat.of().formatHex(secret);
    }
}
