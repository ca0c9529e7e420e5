package io.rankwire.cli;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.internal.config.Setting;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Reads the values of flags as people type them. Each method throws {@link LaunchException} for a malformed one. */
final class Flags {
    private Flags() {}

    /** Takes what the setting's variable takes. */
    static <T> T parse(Setting setting, String text, String flag, Class<T> type) {
        return type.cast(LaunchException.reading(() -> setting.parse(text, flag)));
    }

    static int integer(String text, String flag) {
        try {
            return Integer.parseInt(text.strip());
        } catch (NumberFormatException e) {
            throw new LaunchException("invalid value for option '" + flag + "': '" + text + "' is not an int", e);
        }
    }

    static int integer(String text, String flag, int least, int greatest) {
        return LaunchException.reading(() -> Setting.integer(text, flag, least, greatest));
    }

    static boolean isTrue(String text, String flag) {
        return switch (text.strip().toLowerCase(Locale.ROOT)) {
            case "1", "true", "t", "yes", "y" -> true;
            case "0", "false", "f", "no", "n" -> false;
            default -> throw new LaunchException(flag + " is \"" + text + "\", but must be 1 or 0");
        };
    }

    /** Splits a list at its commas. */
    static List<String> items(String text) {
        return Stream.of(text.split(",", -1))
                .map(String::strip)
                .filter(item -> !item.isEmpty())
                .toList();
    }
}
