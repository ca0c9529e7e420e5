package io.rankwire.cli;

import io.rankwire.cli.launch.job.LaunchException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how the ranks reach each other. */
final class LinkOptions {
    private static final List<String> TRANSPORTS = List.of("auto", "shm", "tcp");
    private static final List<String> BACKENDS = List.of("rankwire", "gloo", "nccl");

    @Option(names = "--transport", paramLabel = "T", description = "auto (default), shm or tcp.")
    @Nullable
    String transport;

    @Option(names = "--backend", paramLabel = "B", description = "rankwire (default), gloo or nccl.")
    @Nullable
    String backend;

    /** Checks them, and returns them as the ranks' variables. */
    Map<String, String> environment() {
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
