package io.rankwire.internal.bootstrap.placement;

import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Variables;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import java.util.Objects;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** What the options and the launchers say about this process: its place in a world, and the name and the store of its job. */
public final class Launch {
    private final Settings settings;
    private final Variables variables;
    private final Placement placement;

    /** Throws {@link IllegalArgumentException} if the rank or the world size is missing or contradictory. */
    public Launch(Settings settings) {
        this.settings = settings;
        this.variables = settings.variables();
        Integer size = settings.get(Setting.WORLD_SIZE, Integer.class);
        Integer rank = isToldToBeAlone() && !settings.isOption(Setting.RANK) ? null : givenRank();
        this.placement = Placement.of(rank, size, variables);
        if (size == null
                && placement.launcher() == null
                && !(settings.initMethod() instanceof InitMethod.Environment)) {
            throw Placement.missing("the world size", Setting.WORLD_SIZE);
        }
    }

    /** Throws for anything malformed, and warns of what is probably a mistake. */
    public static void check(Settings settings) {
        settings.check();
        Launch launch = new Launch(settings);
        launch.localRank();
        if (!settings.isOption(Setting.WORLD_SIZE)) {
            launch.placement.checkAlone(launch.variables).ifPresent(Warnings::log);
        }
        for (String unknown : settings.unknownVariables()) {
            Warnings.log("rank " + launch.rank() + " " + unknown);
        }
    }

    private @Nullable Integer givenRank() {
        return settings.get(Setting.RANK, Integer.class);
    }

    private boolean isToldToBeAlone() {
        return settings.isOption(Setting.WORLD_SIZE)
                && Objects.equals(settings.get(Setting.WORLD_SIZE, Integer.class), 1);
    }

    public int rank() {
        return placement.rank();
    }

    public int worldSize() {
        return placement.size();
    }

    /** Returns the number that torchrun or {@code rankwire run} has for this process. Options may give it another. */
    public int launchersRank() {
        return numberOr("RANK", rank());
    }

    /** Returns whether the world is the one that such a launcher set up, as far as this process can tell. */
    public boolean isLaunchersWorld() {
        return launchersRank() == rank() && numberOr("WORLD_SIZE", worldSize()) == worldSize();
    }

    /** A variable that an option overrides may hold anything. */
    private int numberOr(String variable, int otherwise) {
        String text = Objects.requireNonNullElse(variables.text(variable), "").strip();
        return text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : otherwise;
    }

    /** The launcher's number for this process describes only the world that the launcher set up. */
    public OptionalInt localRank() {
        if (settings.isOption(Setting.RANK) || isToldToBeAlone()) {
            return OptionalInt.empty();
        }
        Integer local = variables.rank("LOCAL_RANK");
        LauncherKind launcher = placement.launcher();
        if (local == null && launcher != null) {
            local = variables.rank(launcher.localRankVariable);
        }
        return local == null ? OptionalInt.empty() : OptionalInt.of(local);
    }

    /**
     * Returns the name that all ranks of this world must share, such as {@code Slurm step 41.3}, or empty text. Ranks that
     * a framework numbers, as Spark does, have nothing to do with whatever started its processes.
     */
    public String job() {
        String id = settings.get(Setting.JOB_ID, String.class);
        if (id != null) {
            return JobName.given(id);
        }
        if (settings.isEmbedded() && settings.isOption(Setting.RANK)) {
            return "";
        }
        return JobName.ofRanks(worldSize(), givenRank() != null, variables);
    }

    /** Returns how often torchrun or {@code rankwire run} has restarted the ranks. */
    public int restartCount() {
        return Objects.requireNonNullElse(variables.integer("TORCHELASTIC_RESTART_COUNT", 0, Integer.MAX_VALUE), 0);
    }

    /** Returns a TCP or a file method. */
    public InitMethod initMethod() {
        boolean agent = "true".equalsIgnoreCase(variables.text("TORCHELASTIC_USE_AGENT_STORE"));
        return switch (settings.initMethod()) {
            case InitMethod.Environment _ -> new EnvironmentMethod(placement, variables).find(agent);
            case InitMethod.File file -> file;
            case InitMethod.Tcp tcp -> {
                boolean launchers = agent && Integer.toString(tcp.port()).equals(variables.text("MASTER_PORT"));
                yield new InitMethod.Tcp(tcp.host(), tcp.port(), launchers);
            }
        };
    }

    /** Returns whether the launcher has said that this store has the job's token. */
    public boolean isKnownToHaveToken(InitMethod.Tcp store) {
        return store.hostedByLauncher()
                && Integer.toString(store.port()).equals(variables.text(Settings.TOKEN_STORE_PORT));
    }

    /** Returns whether the store is the whole job's, so that several worlds may meet in it at once. */
    public boolean sharesStore() {
        return initMethod() instanceof InitMethod.Tcp tcp
                ? tcp.hostedByLauncher()
                : settings.initMethod() instanceof InitMethod.Environment;
    }

    /** Returns the job's secret. It may create the user's token file. */
    public JobToken token() {
        String given = settings.get(Setting.TOKEN, String.class);
        if (given != null) {
            return JobToken.given(
                    given, settings.isOption(Setting.TOKEN) ? "the option token" : Setting.TOKEN.variable());
        }
        try {
            return JobToken.ofUser(variables.all(), this::isOnSeveralHosts);
        } catch (Failure e) {
            throw new Failure("rank " + rank() + " cannot start: " + e.getMessage(), e);
        }
    }

    private boolean isOnSeveralHosts() {
        boolean onLoopback = initMethod() instanceof InitMethod.Tcp tcp
                ? Addresses.isLoopback(tcp.host())
                : settings.networkInterface() == null;
        return !onLoopback && placement.isOnSeveralHosts(variables);
    }
}
