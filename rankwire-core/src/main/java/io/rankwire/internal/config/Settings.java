package io.rankwire.internal.config;

import io.rankwire.internal.os.MemoryLimit;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A rank's options, completed from the environment and the defaults. Reading a malformed one throws. */
public final class Settings {
    /** Where {@code rankwire run} puts the port of its store, if that has the job's token. */
    public static final String TOKEN_STORE_PORT = "RANKWIRE_TOKEN_STORE_PORT";

    /** Where {@code rankwire run --trace} has the ranks keep their logs. */
    public static final String TRACE_FOLDER = "RANKWIRE_TRACE_FOLDER";

    /** Set by {@code rankwire run --debug}: a rank may stand at a breakpoint, so no wait and no silence is too long. */
    public static final String DEBUGGING = "RANKWIRE_DEBUGGING";

    /** Set by {@code rankwire run}, which finds by it all that a rank has started. */
    public static final String FAMILY = "RANKWIRE_FAMILY";

    /** Variables that are no options. The scripts read the first. */
    private static final List<String> OTHER_VARIABLES =
            List.of("RANKWIRE_JDK_DIRS", TOKEN_STORE_PORT, TRACE_FOLDER, DEBUGGING, FAMILY);

    private final Map<Setting, String> options;
    private final Variables variables;

    public Settings(Map<Setting, String> options, Map<String, String> environment) {
        this.options = options;
        this.variables = new Variables(environment);
    }

    /** Returns what the option or else the variable gives, if either does. */
    public <T> @Nullable T get(Setting setting, Class<T> type) {
        String text = options.get(setting);
        Object inQuery = inQuery(setting);
        if (text != null) {
            Object value = setting.parse(text, setting.option());
            if (inQuery != null && !inQuery.equals(value) && options.containsKey(Setting.INIT_METHOD)) {
                throw new IllegalArgumentException("the option " + setting.option() + " is " + value
                        + ", but the query of initMethod says " + inQuery + "; leave one out");
            }
            return type.cast(value);
        }
        if (inQuery != null) {
            return type.cast(inQuery);
        }
        text = variables.text(setting.variable());
        return text == null ? null : type.cast(setting.parse(text, setting.variable()));
    }

    /** Returns the rank or the world size, if the init method ends in a query such as {@code ?rank=0&world_size=2}. */
    private @Nullable Object inQuery(Setting setting) {
        if (setting != Setting.RANK && setting != Setting.WORLD_SIZE) {
            return null;
        }
        String option = options.get(Setting.INIT_METHOD);
        String method = option != null ? option : variables.text(Setting.INIT_METHOD.variable());
        String source = option != null ? Setting.INIT_METHOD.option() : Setting.INIT_METHOD.variable();
        return method == null
                ? null
                : InitQuery.of(method.strip(), source).values().get(setting);
    }

    private <T> T get(Setting setting, Class<T> type, T otherwise) {
        return Objects.requireNonNullElse(get(setting, type), otherwise);
    }

    /** Returns whether the program has set it, and not the environment. */
    public boolean isOption(Setting setting) {
        return options.containsKey(setting) || (options.containsKey(Setting.INIT_METHOD) && inQuery(setting) != null);
    }

    public Variables variables() {
        return variables;
    }

    /** Throws for anything malformed, whether or not this world has a use for it. */
    public void check() {
        for (Setting setting : Setting.values()) {
            get(setting, Object.class);
        }
    }

    /** Returns words for each variable that looks like ours and is not, such as {@code ignores the variable ...}. */
    public List<String> unknownVariables() {
        List<String> known = Stream.of(Setting.values())
                .map(Setting::variable)
                .filter(name -> name.startsWith("RANKWIRE_"))
                .toList();
        return variables.all().keySet().stream()
                .filter(name ->
                        name.startsWith("RANKWIRE_") && !known.contains(name) && !OTHER_VARIABLES.contains(name))
                .map(name -> "ignores the variable " + name + "; it knows " + String.join(", ", known))
                .toList();
    }

    public InitMethod initMethod() {
        return get(Setting.INIT_METHOD, InitMethod.class, new InitMethod.Environment());
    }

    public String backend() {
        return get(Setting.BACKEND, String.class, "rankwire");
    }

    public String transport() {
        return get(Setting.TRANSPORT, String.class, "auto");
    }

    public @Nullable String networkInterface() {
        return get(Setting.NETWORK_INTERFACE, String.class);
    }

    /** Returns whether traffic between hosts may be plain, and protocols that have no secret may be used there. */
    public boolean trustedNetwork() {
        return get(Setting.TRUSTED_NETWORK, Boolean.class, false);
    }

    /** Returns whether the process is a framework's, and not the program's own. */
    public boolean isEmbedded() {
        return get(Setting.EMBEDDED, Boolean.class, false);
    }

    public Limits limits() {
        return new Limits(
                limit(Setting.TIMEOUT, Duration.ofMinutes(10)).toNanos(),
                heartbeatTimeout().toNanos(),
                get(Setting.UNMATCHED_BUDGET, Long.class, MemoryLimit.fit(256L << 20, 8)),
                get(Setting.DEADLOCK_DETECTION, String.class, "throw").equals("throw"));
    }

    public Duration heartbeatTimeout() {
        return limit(Setting.HEARTBEAT_TIMEOUT, Duration.ofSeconds(60));
    }

    private Duration limit(Setting setting, Duration otherwise) {
        String debugging = variables.text(DEBUGGING);
        boolean lifted = debugging != null && Setting.isTrue(debugging, DEBUGGING);
        return lifted ? Setting.FOREVER : get(setting, Duration.class, otherwise);
    }
}
