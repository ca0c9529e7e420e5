package io.rankwire.internal.bootstrap;

import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.engine.Limits;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A rank's options, completed from the environment and the defaults. Reading a malformed one throws. */
public final class Settings {
    private final Map<Setting, String> options;
    private final Map<String, String> environment;

    public Settings(Map<Setting, String> options, Map<String, String> environment) {
        this.options = options;
        this.environment = environment;
    }

    /** Shells and schedulers often export an empty variable for an unset one. */
    private @Nullable String variable(String name) {
        String text = environment.get(name);
        return text == null || text.isBlank() ? null : text;
    }

    private <T> @Nullable T get(Setting setting, Class<T> type) {
        String text = options.get(setting);
        if (text != null) {
            return type.cast(setting.parse(text, setting.option()));
        }
        text = variable(setting.variable());
        return text == null ? null : type.cast(setting.parse(text, setting.variable()));
    }

    private <T> T get(Setting setting, Class<T> type, T otherwise) {
        return Objects.requireNonNullElse(get(setting, type), otherwise);
    }

    /** Throws for anything malformed, whether or not this world has a use for it. */
    public void check() {
        for (Setting setting : Setting.values()) {
            get(setting, Object.class);
        }
        rank();
        localRank();
        List<String> known = Stream.of(Setting.values())
                .map(Setting::variable)
                .filter(name -> name.startsWith("RANKWIRE_"))
                .toList();
        for (String name : environment.keySet()) {
            // The scripts read the last one.
            if (name.startsWith("RANKWIRE_") && !known.contains(name) && !name.equals("RANKWIRE_JDK_DIRS")) {
                Warnings.log(
                        "rank " + rank() + " ignores the variable " + name + "; it knows " + String.join(", ", known));
            }
        }
    }

    int worldSize() {
        Integer size = get(Setting.WORLD_SIZE, Integer.class);
        boolean expectsPeers = get(Setting.RANK, Integer.class) != null
                || !(get(Setting.INIT_METHOD, InitMethod.class, new InitMethod.Environment())
                        instanceof InitMethod.Environment);
        if (size == null && expectsPeers) {
            throw missing("the world size", Setting.WORLD_SIZE);
        }
        return size == null ? 1 : size;
    }

    int rank() {
        int size = worldSize();
        Integer rank = get(Setting.RANK, Integer.class);
        if (rank == null && size > 1) {
            throw missing("this rank's number", Setting.RANK);
        }
        if (rank != null && rank >= size) {
            throw new IllegalArgumentException(
                    "rank " + rank + " is out of range: a world of size " + size + " has the ranks 0 to " + (size - 1));
        }
        return rank == null ? 0 : rank;
    }

    private static IllegalArgumentException missing(String what, Setting setting) {
        return new IllegalArgumentException(what + " is not set; set " + setting.variable() + " or the option "
                + setting.option() + ", or start the program with `rankwire run`");
    }

    /** The launcher's number for this process describes only the world that the launcher set up. */
    OptionalInt localRank() {
        String text = variable("LOCAL_RANK");
        return text == null || options.containsKey(Setting.RANK)
                ? OptionalInt.empty()
                : OptionalInt.of(Setting.integer(text, "LOCAL_RANK", 0, Setting.MAX_WORLD_SIZE - 1));
    }

    /** Returns a TCP or a file method. */
    InitMethod initMethod() {
        InitMethod method = get(Setting.INIT_METHOD, InitMethod.class, new InitMethod.Environment());
        String host = variable("MASTER_ADDR");
        String port = variable("MASTER_PORT");
        boolean agent = "true".equalsIgnoreCase(variable("TORCHELASTIC_USE_AGENT_STORE"));
        if (method instanceof InitMethod.Tcp tcp) {
            boolean launchers = agent && Integer.toString(tcp.port()).equals(port);
            return new InitMethod.Tcp(tcp.host(), tcp.port(), launchers);
        }
        if (method instanceof InitMethod.File) {
            return method;
        }
        if (host == null || port == null) {
            throw new IllegalArgumentException("rank " + rank() + ": " + (host == null ? "MASTER_ADDR" : "MASTER_PORT")
                    + " is not set; set MASTER_ADDR and MASTER_PORT, or the option initMethod, or start the program "
                    + "with `rankwire run`");
        }
        String bare = host.strip().replaceAll("^\\[|]$", "");
        if (!Addresses.isLiteral(bare) && !bare.matches("[\\w.-]+")) {
            throw Setting.malformed("MASTER_ADDR", host, "a host name or an address, with no scheme and no port");
        }
        return new InitMethod.Tcp(bare, Setting.integer(port, "MASTER_PORT", 1, 65_535), agent);
    }

    public String backend() {
        return get(Setting.BACKEND, String.class, "rankwire");
    }

    String transport() {
        return get(Setting.TRANSPORT, String.class, "auto");
    }

    @Nullable
    String networkInterface() {
        return get(Setting.NETWORK_INTERFACE, String.class);
    }

    @Nullable
    String token() {
        return get(Setting.TOKEN, String.class);
    }

    Limits limits() {
        return new Limits(
                get(Setting.TIMEOUT, Duration.class, Duration.ofMinutes(10)).toNanos(),
                get(Setting.HEARTBEAT_TIMEOUT, Duration.class, Duration.ofSeconds(60))
                        .toNanos(),
                get(Setting.UNMATCHED_BUDGET, Long.class, 256L << 20),
                get(Setting.DEADLOCK_DETECTION, String.class, "throw").equals("throw"));
    }
}
