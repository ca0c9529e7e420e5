package io.rankwire.cli;

import io.rankwire.cli.launch.job.Endpoint;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.internal.bootstrap.placement.JobName;
import io.rankwire.internal.bootstrap.placement.Kubeflow;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Variables;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** torchrun's flags that say where the launchers meet. */
final class EndpointOptions {
    private static final String LOOPBACK = "127.0.0.1";
    private static final int STATIC_PORT = 29500;
    private static final int C10D_PORT = 29400;
    private static final int MAX_PORT = 65535;
    private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(5);

    private static final List<String> SETTINGS = List.of("timeout", "join_timeout", "is_host");

    /** These tune the way in which torchrun's agents poll. */
    private static final List<String> IGNORED_SETTINGS = List.of(
            "read_timeout",
            "last_call_timeout",
            "close_timeout",
            "heartbeat_timeout",
            "keep_alive_interval",
            "keep_alive_max_attempt");

    private final RunArguments arguments;
    private final String rendezvous;

    EndpointOptions(RunArguments arguments) {
        this.arguments = arguments;
        this.rendezvous = arguments.text(RunFlag.RDZV_ENDPOINT, "");
    }

    boolean isRendezvous() {
        return !rendezvous.isBlank();
    }

    /** As in torchrun. Without an endpoint it is the node rank that says who has {@code --master-addr}. */
    boolean ignoresNodeRanks() {
        return (arguments.isOn(RunFlag.STANDALONE) || isC10d()) && isRendezvous();
    }

    private boolean isC10d() {
        String backend = arguments.text(RunFlag.RDZV_BACKEND, "static");
        return switch (backend.strip().toLowerCase(Locale.ROOT)) {
            case "static" -> false;
            case "c10d" -> true;
            default ->
                throw new LaunchException("--rdzv-backend " + backend
                        + " is not supported; use c10d, with one of the job's nodes as --rdzv-endpoint");
        };
    }

    Endpoint check(int nodes) {
        String host;
        int port;
        if (nodes == 1 && ignoresNodeRanks()) {
            // Nobody else comes, and several such jobs may name one endpoint.
            host = LOOPBACK;
            port = 0;
        } else if (isRendezvous()) {
            Matcher parts = Pattern.compile("(\\[[\\w:.%-]+]|[\\w.-]+)(?::([0-9]{1,9}))?")
                    .matcher(rendezvous.strip());
            if (!parts.matches()) {
                throw new LaunchException("--rdzv-endpoint has '" + rendezvous
                        + "', but needs HOST or HOST:PORT, with an IPv6 address in brackets");
            }
            host = parts.group(1);
            port = parts.group(2) == null
                    ? C10D_PORT
                    : checkPort("--rdzv-endpoint's port", Integer.parseInt(parts.group(2)), nodes);
        } else {
            Integer masterPort = arguments.integer(RunFlag.MASTER_PORT);
            host = checkAddress(nodes);
            port = masterPort != null ? checkPort("--master-port", masterPort, nodes) : nodes == 1 ? 0 : STATIC_PORT;
        }
        host = host.strip().replace("[", "").replace("]", "");
        Map<String, String> given = parseSettings();
        String timeout = given.getOrDefault("join_timeout", given.get("timeout"));
        String isHost = given.get("is_host");
        String runId = arguments.text(RunFlag.RDZV_ID, "");
        return new Endpoint(
                nodes > 1 ? Kubeflow.masterAddress(host, new Variables(System.getenv())) : host,
                port,
                runId.isBlank() || runId.equals(JobName.NO_RUN_ID) ? null : runId.strip(),
                timeout == null
                        ? DEFAULT_TIMEOUT
                        : Flags.parse(Setting.TIMEOUT, timeout, "--rdzv-conf's timeout", Duration.class),
                isHost == null ? null : Flags.isTrue(isHost, "--rdzv-conf's is_host"));
    }

    private String checkAddress(int nodes) {
        String masterAddress = arguments.text(RunFlag.MASTER_ADDR);
        if (masterAddress == null && nodes == 1) {
            return LOOPBACK;
        }
        if (masterAddress == null || masterAddress.isBlank()) {
            throw new LaunchException("--master-addr is missing or empty; give the address by which all nodes reach"
                    + " node 0, or give --rdzv-endpoint");
        }
        return masterAddress;
    }

    private static int checkPort(String source, int port, int nodes) {
        // Other nodes could not know which free port node 0 took.
        int lowest = nodes == 1 ? 0 : 1;
        if (port < lowest || port > MAX_PORT) {
            throw new LaunchException(source + " " + port + " is out of range; use " + lowest + " to " + MAX_PORT);
        }
        return port;
    }

    private Map<String, String> parseSettings() {
        Map<String, String> given = new HashMap<>();
        for (String setting : Flags.items(arguments.text(RunFlag.RDZV_CONF, ""))) {
            String[] pair = setting.split("=", 2);
            String key = pair[0].strip().toLowerCase(Locale.ROOT);
            if (pair.length < 2 || !(SETTINGS.contains(key) || IGNORED_SETTINGS.contains(key))) {
                throw new LaunchException("--rdzv-conf has '" + setting + "'; give KEY=VALUE with one of the keys "
                        + String.join(", ", SETTINGS));
            }
            given.put(key, pair[1]);
        }
        return given;
    }
}
