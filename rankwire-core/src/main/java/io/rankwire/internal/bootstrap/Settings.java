package io.rankwire.internal.bootstrap;

import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.engine.Limits;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.MemoryLimit;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A rank's options, completed from the environment and the defaults. Reading a malformed one throws. */
public final class Settings {
    /** Where {@code rankwire run} puts the port of its store, if that has the job's token. */
    public static final String TOKEN_STORE_PORT = "RANKWIRE_TOKEN_STORE_PORT";

    /** Variables that are no options. The scripts read the first. */
    private static final List<String> OTHER_VARIABLES = List.of("RANKWIRE_JDK_DIRS", TOKEN_STORE_PORT);

    private final Map<Setting, String> options;
    private final Variables variables;
    private @Nullable JobToken token;

    public Settings(Map<Setting, String> options, Map<String, String> environment) {
        this.options = options;
        this.variables = new Variables(environment);
    }

    private <T> @Nullable T get(Setting setting, Class<T> type) {
        String text = options.get(setting);
        if (text != null) {
            return type.cast(setting.parse(text, setting.option()));
        }
        text = variables.text(setting.variable());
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
        if (!options.containsKey(Setting.WORLD_SIZE)) {
            placement().checkAlone(variables).ifPresent(Warnings::log);
        }
        List<String> known = Stream.of(Setting.values())
                .map(Setting::variable)
                .filter(name -> name.startsWith("RANKWIRE_"))
                .toList();
        for (String name : variables.all().keySet()) {
            if (name.startsWith("RANKWIRE_") && !known.contains(name) && !OTHER_VARIABLES.contains(name)) {
                Warnings.log(
                        "rank " + rank() + " ignores the variable " + name + "; it knows " + String.join(", ", known));
            }
        }
    }

    public int worldSize() {
        return placement().size();
    }

    int rank() {
        return placement().rank();
    }

    private Placement placement() {
        Integer size = get(Setting.WORLD_SIZE, Integer.class);
        Integer rank =
                isToldToBeAlone() && !options.containsKey(Setting.RANK) ? null : get(Setting.RANK, Integer.class);
        Placement placement = Placement.of(rank, size, variables);
        if (size == null && placement.starter() == null && !(givenMethod() instanceof InitMethod.Environment)) {
            throw Placement.missing("the world size", Setting.WORLD_SIZE);
        }
        return placement;
    }

    private boolean isToldToBeAlone() {
        return options.containsKey(Setting.WORLD_SIZE) && get(Setting.WORLD_SIZE, Integer.class, 0) == 1;
    }

    /** The launcher's number for this process describes only the world that the launcher set up. */
    OptionalInt localRank() {
        if (options.containsKey(Setting.RANK) || isToldToBeAlone()) {
            return OptionalInt.empty();
        }
        Integer local = variables.rank("LOCAL_RANK");
        Starter starter = placement().starter();
        if (local == null && starter != null) {
            local = variables.rank(starter.localRankVariable);
        }
        return local == null ? OptionalInt.empty() : OptionalInt.of(local);
    }

    /**
     * Returns the name that all ranks of this world must share, such as {@code Slurm step 41.3}, or empty text. Ranks that
     * a framework numbers, as Spark does, have nothing to do with whatever started its processes.
     */
    public String job() {
        String id = get(Setting.JOB_ID, String.class);
        if (id != null) {
            return JobName.given(id);
        }
        if (isEmbedded() && options.containsKey(Setting.RANK)) {
            return "";
        }
        return JobName.ofRanks(worldSize(), get(Setting.RANK, Integer.class) != null, variables);
    }

    /** Returns how often torchrun or {@code rankwire run} has restarted the ranks. */
    int restartCount() {
        return Objects.requireNonNullElse(variables.integer("TORCHELASTIC_RESTART_COUNT", 0, Integer.MAX_VALUE), 0);
    }

    private InitMethod givenMethod() {
        return get(Setting.INIT_METHOD, InitMethod.class, new InitMethod.Environment());
    }

    /** Returns a TCP or a file method. */
    InitMethod initMethod() {
        boolean agent = "true".equalsIgnoreCase(variables.text("TORCHELASTIC_USE_AGENT_STORE"));
        return switch (givenMethod()) {
            case InitMethod.Environment _ -> new MeetingPlace(placement(), variables).find(agent);
            case InitMethod.File file -> file;
            case InitMethod.Tcp tcp -> {
                boolean launchers = agent && Integer.toString(tcp.port()).equals(variables.text("MASTER_PORT"));
                yield new InitMethod.Tcp(tcp.host(), tcp.port(), launchers);
            }
        };
    }

    /** Returns whether the launcher has said that this store has the job's token. */
    boolean isKnownToHaveToken(InitMethod.Tcp store) {
        return store.hostedByLauncher() && Integer.toString(store.port()).equals(variables.text(TOKEN_STORE_PORT));
    }

    /** Returns whether the store is the whole job's, so that several worlds may meet in it at once. */
    boolean sharesStore() {
        return initMethod() instanceof InitMethod.Tcp tcp
                ? tcp.hostedByLauncher()
                : givenMethod() instanceof InitMethod.Environment;
    }

    public String backend() {
        return get(Setting.BACKEND, String.class, "rankwire");
    }

    public String transport() {
        return get(Setting.TRANSPORT, String.class, "auto");
    }

    @Nullable
    String networkInterface() {
        return get(Setting.NETWORK_INTERFACE, String.class);
    }

    /** Returns the job's secret. Only a world of one process has none. */
    @Nullable
    String token() {
        return worldSize() == 1 ? null : jobToken().secret();
    }

    /** The first call may create the user's token file. */
    JobToken jobToken() {
        if (token == null) {
            String given = get(Setting.TOKEN, String.class);
            String source = options.containsKey(Setting.TOKEN) ? "the option token" : Setting.TOKEN.variable();
            try {
                token = given != null
                        ? JobToken.given(given, source)
                        : JobToken.ofUser(variables.all(), this::isOnSeveralHosts);
            } catch (Failure e) {
                throw new Failure("rank " + rank() + " cannot start: " + e.getMessage(), e);
            }
        }
        return token;
    }

    private boolean isOnSeveralHosts() {
        boolean onLoopback = initMethod() instanceof InitMethod.Tcp tcp
                ? Addresses.isLoopback(tcp.host())
                : networkInterface() == null;
        return !onLoopback && placement().isOnSeveralHosts(variables);
    }

    /** Returns whether traffic between hosts may be plain, and protocols that have no secret may be used there. */
    public boolean trustedNetwork() {
        return get(Setting.TRUSTED_NETWORK, Boolean.class, false);
    }

    /** Returns whether the process is a framework's, and not the program's own. */
    boolean isEmbedded() {
        return get(Setting.EMBEDDED, Boolean.class, false);
    }

    Limits limits() {
        return new Limits(
                get(Setting.TIMEOUT, Duration.class, Duration.ofMinutes(10)).toNanos(),
                get(Setting.HEARTBEAT_TIMEOUT, Duration.class, Duration.ofSeconds(60))
                        .toNanos(),
                get(Setting.UNMATCHED_BUDGET, Long.class, MemoryLimit.fit(256L << 20, 8)),
                get(Setting.DEADLOCK_DETECTION, String.class, "throw").equals("throw"));
    }
}
