package io.rankwire.cli;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Recovery;
import io.rankwire.cli.launch.job.Shutdown;
import io.rankwire.internal.config.Setting;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import picocli.CommandLine.Option;

/** The flags that say how a job outlives failures, and how a signal ends it. */
final class LifetimeOptions {
    @Option(
            names = {"--max-replacements", "--max_replacements"},
            paramLabel = "N",
            description = "Start a failed rank again, alone, up to N times in all (default 0).")
    int maxReplacements;

    @Option(
            names = {"--max-losses", "--max_losses"},
            paramLabel = "N",
            description = "Let the other ranks go on without up to N failed ones (default 0).")
    int maxLosses;

    @Option(
            names = {"--max-restarts", "--max_restarts"},
            paramLabel = "N",
            description = "After a failure, start all ranks again, up to N times (default 0).")
    int maxRestarts;

    @Option(
            names = {"--shutdown-timeout", "--shutdown_timeout"},
            paramLabel = "SECONDS",
            description = "How long the ranks have after a signal that ends the job (default 30).")
    String shutdownTimeout = "30";

    @Option(
            names = {"--signals-to-handle", "--signals_to_handle"},
            paramLabel = "SIG,...",
            description = "Signals that end the job, besides SIGTERM, SIGINT and SIGHUP.")
    String signals = "";

    Recovery recovery(int worldSize) {
        requireNotNegative("--max-replacements", maxReplacements);
        requireNotNegative("--max-losses", maxLosses);
        requireNotNegative("--max-restarts", maxRestarts);
        if (maxLosses >= worldSize) {
            throw new LaunchException("--max-losses " + maxLosses
                    + " would let a job succeed with none of its ranks left;" + " use at most " + (worldSize - 1));
        }
        return new Recovery(maxReplacements, maxLosses, maxRestarts);
    }

    Shutdown shutdown() {
        Set<String> names = new LinkedHashSet<>(List.of("TERM", "INT", "HUP"));
        for (String name : Flags.items(signals.toUpperCase(Locale.ROOT))) {
            names.add(name.startsWith("SIG") ? name.substring("SIG".length()) : name);
        }
        // It is in torchrun's default list, but a JVM keeps it for its thread dumps.
        names.remove("QUIT");
        return new Shutdown(
                names,
                shutdownTimeout.strip().equals("0")
                        ? Duration.ZERO
                        : Flags.parse(Setting.TIMEOUT, shutdownTimeout, "--shutdown-timeout", Duration.class));
    }

    private static void requireNotNegative(String flag, int value) {
        if (value < 0) {
            throw new LaunchException(flag + " " + value + " is negative; use 0 or more");
        }
    }
}
