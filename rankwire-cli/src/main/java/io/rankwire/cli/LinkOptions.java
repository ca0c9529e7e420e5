package io.rankwire.cli;

import io.rankwire.cli.launch.job.LaunchException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The flags that say how the ranks reach each other. */
final class LinkOptions {
    private static final List<String> TRANSPORTS = List.of("auto", "shm", "tcp");
    private static final List<String> BACKENDS = List.of("rankwire", "gloo", "nccl");

    private LinkOptions() {}

    /** Checks them, and returns them as the ranks' variables. */
    static Map<String, String> environment(RunArguments arguments) {
        String transport = arguments.text(RunFlag.TRANSPORT);
        String backend = arguments.text(RunFlag.BACKEND);
        Map<String, String> environment = new HashMap<>();
        if (transport != null) {
            environment.put("RANKWIRE_TRANSPORT", oneOf(TRANSPORTS, "transport", transport));
        }
        if (backend != null) {
            environment.put("RANKWIRE_BACKEND", oneOf(BACKENDS, "backend", backend));
        }
        if ("gloo".equals(environment.get("RANKWIRE_BACKEND")) && "shm".equals(environment.get("RANKWIRE_TRANSPORT"))) {
            throw new LaunchException("--backend gloo speaks only TCP; leave out --transport shm");
        }
        return Map.copyOf(environment);
    }

    private static String oneOf(List<String> choices, String kind, String value) {
        String choice = value.strip().toLowerCase(Locale.ROOT);
        if (!choices.contains(choice)) {
            throw new LaunchException("unknown " + kind + " '" + value + "'; use one of " + String.join(", ", choices));
        }
        return choice;
    }
}
