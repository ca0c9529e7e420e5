package io.rankwire.internal.config;

import java.net.URI;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where the ranks of a job meet. */
public sealed interface InitMethod {
    /** At the address in the environment. */
    record Environment() implements InitMethod {
        @Override
        public String toString() {
            return "env://";
        }
    }

    /** At a TCP store, which a launcher or else rank 0 hosts. The host has no brackets. */
    record Tcp(String host, int port, boolean hostedByLauncher) implements InitMethod {
        private static final Pattern SYNTAX =
                Pattern.compile("(?i)tcp://(?:\\[([0-9a-f:.]+(?:%[\\w.-]+)?)]|([\\w.-]+)):([^:/?]*)/?");

        @Override
        public String toString() {
            return "tcp://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
        }
    }

    /** At a file store. */
    record File(Path path) implements InitMethod {
        @Override
        public String toString() {
            return "file://" + path;
        }
    }

    static InitMethod parse(String text, String source) {
        String lower = text.toLowerCase(Locale.ROOT);
        if (lower.equals("env://")) {
            return new Environment();
        }
        Matcher tcp = Tcp.SYNTAX.matcher(text);
        if (tcp.matches()) {
            int port = Setting.integer(tcp.group(3), "the port of " + source + " \"" + text + "\"", 1, 65_535);
            return new Tcp(tcp.group(1) != null ? tcp.group(1) : tcp.group(2), port, false);
        }
        if (lower.matches("(?s)file:(///|/[^/]).*") && !text.endsWith("/") && !text.contains("\0")) {
            return new File(path(text));
        }
        throw Setting.malformed(
                source, text, "env://, tcp://host:port (an IPv6 address in brackets) or file:///absolute/path");
    }

    /** Takes what {@code Path.toUri} and {@code File.toURI} write, and a path that was simply appended. */
    private static Path path(String text) {
        try {
            return Path.of(URI.create(text));
        } catch (IllegalArgumentException notEscaped) {
            return Path.of(text.substring("file:".length()));
        }
    }
}
