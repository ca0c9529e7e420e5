package io.rankwire.cli;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Recovery;
import io.rankwire.cli.launch.job.Shutdown;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Settings;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The flags that say how a job outlives failures, and how a signal ends it. */
final class LifetimeOptions {
    private final RunArguments arguments;

    LifetimeOptions(RunArguments arguments) {
        this.arguments = arguments;
    }

    /** Takes the variables that the ranks get on top of the launcher's. */
    Recovery recovery(int worldSize, Map<String, String> rankVariables) {
        int maxLosses = limit(RunFlag.MAX_LOSSES);
        if (maxLosses >= worldSize) {
            throw new LaunchException("--max-losses " + maxLosses
                    + " would let a job succeed with none of its ranks left;" + " use at most " + (worldSize - 1));
        }
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.putAll(rankVariables);
        Duration heartbeatTimeout = LaunchException.reading(new Settings(Map.of(), environment)::heartbeatTimeout);
        return new Recovery(limit(RunFlag.MAX_REPLACEMENTS), maxLosses, limit(RunFlag.MAX_RESTARTS), heartbeatTimeout);
    }

    Shutdown shutdown() {
        Set<String> names = new LinkedHashSet<>(List.of("TERM", "INT", "HUP"));
        for (String name : Flags.items(arguments.text(RunFlag.SIGNALS, "").toUpperCase(Locale.ROOT))) {
            names.add(name.startsWith("SIG") ? name.substring("SIG".length()) : name);
        }
        // It is in torchrun's default list, but a JVM keeps it for its thread dumps.
        names.remove("QUIT");
        String timeout = arguments.text(RunFlag.SHUTDOWN_TIMEOUT, "30");
        return new Shutdown(
                names,
                timeout.strip().equals("0")
                        ? Duration.ZERO
                        : Flags.parse(Setting.TIMEOUT, timeout, "--shutdown-timeout", Duration.class));
    }

    private int limit(RunFlag flag) {
        int value = Flags.integer(arguments.text(flag, "0"), flag.toString());
        if (value < 0) {
            throw new LaunchException(flag + " " + value + " is negative; use 0 or more");
        }
        return value;
    }
}
