package io.rankwire.internal.config;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The things that an option or an environment variable can set, and the syntax of each. */
public enum Setting {
    INIT_METHOD("initMethod", "RANKWIRE_INIT_METHOD"),
    RANK("rank", "RANK"),
    WORLD_SIZE("worldSize", "WORLD_SIZE"),
    JOB_ID("jobId", "RANKWIRE_JOB_ID"),
    BACKEND("backend", "RANKWIRE_BACKEND"),
    TRANSPORT("transport", "RANKWIRE_TRANSPORT"),
    TIMEOUT("timeout", "RANKWIRE_TIMEOUT"),
    HEARTBEAT_TIMEOUT("heartbeatTimeout", "RANKWIRE_HEARTBEAT_TIMEOUT"),
    DEADLOCK_DETECTION("deadlockDetection", "RANKWIRE_DEADLOCK_DETECTION"),
    EMBEDDED("embedded", "RANKWIRE_EMBEDDED"),
    UNMATCHED_BUDGET("unmatchedBudget", "RANKWIRE_UNMATCHED_BUDGET"),
    NETWORK_INTERFACE("networkInterface", "RANKWIRE_NETWORK_INTERFACE"),
    TRUSTED_NETWORK("trustedNetwork", "RANKWIRE_TRUSTED_NETWORK"),
    TOKEN("token", "RANKWIRE_TOKEN");

    public static final int MAX_WORLD_SIZE = 1 << 16;

    /** A rank's description must fit in one small message. */
    private static final int MAX_JOB_ID_LENGTH = 256;

    /** Longer than anybody waits, and short enough that deadlines in nanoseconds cannot overflow. */
    static final Duration FOREVER = Duration.ofDays(100 * 365);

    /** Heartbeats are sent and checked twenty times a second. */
    private static final Duration MIN_HEARTBEAT_TIMEOUT = Duration.ofMillis(250);

    private static final Pattern QUANTITY = Pattern.compile("([0-9]{1,20}(?:\\.[0-9]{1,9})?) ?([a-z]*)");

    private final String option;
    private final String variable;

    Setting(String option, String variable) {
        this.option = option;
        this.variable = variable;
    }

    public String option() {
        return option;
    }

    public String variable() {
        return variable;
    }

    /**
     * Returns the value that a text stands for.
     *
     * @param source the option or variable to name in an error
     * @throws IllegalArgumentException if it is malformed
     */
    public Object parse(String text, String source) {
        return switch (this) {
            case INIT_METHOD ->
                InitMethod.parse(InitQuery.of(text.strip(), source).address(), source);
            case RANK -> integer(text, source, 0, MAX_WORLD_SIZE - 1);
            case WORLD_SIZE -> integer(text, source, 1, MAX_WORLD_SIZE);
            case BACKEND -> choice(text, source, List.of("rankwire", "gloo", "nccl"));
            case TRANSPORT -> choice(text, source, List.of("auto", "shm", "tcp"));
            case DEADLOCK_DETECTION -> choice(text, source, List.of("throw", "warn"));
            case EMBEDDED, TRUSTED_NETWORK -> isTrue(text, source);
            case TIMEOUT -> duration(text, source, Duration.ofMillis(1));
            case HEARTBEAT_TIMEOUT -> duration(text, source, MIN_HEARTBEAT_TIMEOUT);
            case UNMATCHED_BUDGET -> bytes(text, source);
            case NETWORK_INTERFACE -> notBlank(text, source).strip();
            case JOB_ID -> jobId(text, source);
            case TOKEN -> notBlank(JobToken.trim(text), source);
        };
    }

    public static IllegalArgumentException malformed(String source, String text, String expected) {
        return new IllegalArgumentException(source + " is \"" + text + "\", but must be " + expected);
    }

    public static int integer(String text, String source, int least, int greatest) {
        String expected = "a whole number from " + least + " to " + greatest;
        int value;
        try {
            value = Integer.parseInt(text.strip());
        } catch (NumberFormatException e) {
            throw malformed(source, text, expected);
        }
        if (value < least || value > greatest) {
            throw malformed(source, text, expected);
        }
        return value;
    }

    static boolean isTrue(String text, String source) {
        return switch (normal(text)) {
            case "true", "1", "yes", "on" -> true;
            case "false", "0", "no", "off" -> false;
            default -> throw malformed(source, text, "true or false");
        };
    }

    private static String choice(String text, String source, List<String> choices) {
        String value = normal(text);
        if (!choices.contains(value)) {
            throw malformed(source, text, "one of " + String.join(", ", choices));
        }
        return value;
    }

    private static String notBlank(String text, String source) {
        if (text.isBlank()) {
            throw new IllegalArgumentException(source + " is empty; give it a value or leave it unset");
        }
        return text;
    }

    private static String jobId(String text, String source) {
        String id = notBlank(text, source).strip();
        if (id.length() > MAX_JOB_ID_LENGTH) {
            throw malformed(source, text, "at most " + MAX_JOB_ID_LENGTH + " characters long");
        }
        return id;
    }

    private static Duration duration(String text, String source, Duration least) {
        String expected = "a time of at least " + least.toMillis() + " ms, such as 500ms, 30s, 10m or 2h";
        Matcher quantity = QUANTITY.matcher(normal(text));
        Duration value;
        if (quantity.matches()) {
            long unitMillis = switch (quantity.group(2)) {
                case "ms" -> 1;
                case "", "s" -> 1000;
                case "m", "min" -> 60_000;
                case "h" -> 3_600_000;
                default -> throw malformed(source, text, expected);
            };
            value = Duration.ofMillis(scaled(quantity.group(1), unitMillis));
        } else {
            try {
                value = Duration.parse(text.strip());
            } catch (DateTimeParseException e) {
                throw malformed(source, text, expected);
            }
        }
        if (value.compareTo(least) < 0) {
            throw malformed(source, text, expected);
        }
        return value.compareTo(FOREVER) > 0 ? FOREVER : value;
    }

    private static long bytes(String text, String source) {
        Matcher quantity = QUANTITY.matcher(normal(text));
        int shift = switch (quantity.matches() ? quantity.group(2) : "?") {
            case "", "b" -> 0;
            case "k", "kb", "kib" -> 10;
            case "m", "mb", "mib" -> 20;
            case "g", "gb", "gib" -> 30;
            default -> throw malformed(source, text, "a size of 0 or more, such as 65536, 512KiB, 256MiB or 2GiB");
        };
        return scaled(quantity.group(1), 1L << shift);
    }

    private static long scaled(String number, long unit) {
        return new BigDecimal(number)
                .multiply(BigDecimal.valueOf(unit))
                .min(BigDecimal.valueOf(Long.MAX_VALUE))
                .longValue();
    }

    private static String normal(String text) {
        return text.strip().toLowerCase(Locale.ROOT);
    }
}
