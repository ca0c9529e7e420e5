package io.rankwire.cli.launch.output;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The launcher's stdout and stderr, which often lead to the same terminal or pipe. Like any {@link PrintStream} they drop
 * what a closed pipe refuses, so ranks never block on a reader that left.
 */
public final class Console {
    static final Console OUT = new Console(System.out, new Destination());
    static final Console ERR = new Console(System.err, leadToOnePlace() ? OUT.destination : new Destination());

    private final PrintStream stream;
    private final Destination destination;

    private Console(PrintStream stream, Destination destination) {
        this.stream = stream;
        this.destination = destination;
    }

    private static boolean leadToOnePlace() {
        try {
            return Files.isSameFile(Path.of("/dev/fd/1"), Path.of("/dev/fd/2"));
        } catch (IOException unknown) {
            return true;
        }
    }

    /** Says so and returns false if a file has refused some of the output, as on a full disk. */
    public static boolean checkWritten() {
        boolean lost = OUT.hasFailedOnAFile(1) || ERR.hasFailedOnAFile(2);
        if (lost) {
            say("could not write all of the ranks' output to its file; check the free space and the quota");
        }
        return !lost;
    }

    private boolean hasFailedOnAFile(int descriptor) {
        return stream.checkError() && Files.isRegularFile(Path.of("/dev/fd/" + descriptor));
    }

    /** Prints a message of the launcher's own. */
    public static void say(String message) {
        synchronized (ERR.destination) {
            ERR.destination.breakLine();
            ERR.stream.println("rankwire: " + message);
        }
    }

    LineBuffer newStream(String prefix) {
        return new LineBuffer(prefix, destination, bytes -> {
            stream.writeBytes(bytes);
            stream.flush();
        });
    }
}
