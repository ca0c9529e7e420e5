package io.rankwire.cli.launch.output;

import java.io.PrintStream;

/**
 * The launcher's stdout and stderr. One lock covers both, as they often lead to the same pipe, where long writes would
 * mix. Like any {@link PrintStream} they drop what a closed pipe refuses, so ranks never block on a reader that left.
 */
public enum Console {
    OUT(System.out),
    ERR(System.err);

    @SuppressWarnings("ImmutableEnumChecker") // The streams are process-wide anyway.
    private final PrintStream stream;

    Console(PrintStream stream) {
        this.stream = stream;
    }

    /** Prints a message of the launcher's own. */
    public static void say(String message) {
        synchronized (Console.class) {
            ERR.stream.println("rankwire: " + message);
        }
    }

    void write(byte[] lines) {
        synchronized (Console.class) {
            stream.writeBytes(lines);
            stream.flush();
        }
    }
}
