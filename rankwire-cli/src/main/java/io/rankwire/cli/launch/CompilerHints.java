package io.rankwire.cli.launch;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The compile commands that shorten a rank's warm-up. The file itself says how. */
public final class CompilerHints {
    private static final String FILE = "compiler-hints.txt";

    private static final String OURS = "io.rankwire.internal.";

    /** What handles a message, as opposed to its bytes. */
    private static final List<String> MESSAGE_PATH =
            List.of(OURS + "engine.*", OURS + "collective.*", OURS + "transport.*", OURS + "memory.Storage");

    /** What runs about once for each call to a socket. The requests are left out, since a burst of them shares one. */
    private static final List<String> SOCKET_PATH = List.of(
            OURS + "collective.*",
            OURS + "transport.*",
            OURS + "engine.Arrival",
            OURS + "engine.Buffer",
            OURS + "engine.Collective*",
            OURS + "engine.Direct*",
            OURS + "engine.Download",
            OURS + "engine.Loan",
            OURS + "engine.Note*",
            OURS + "engine.Rounds",
            OURS + "engine.Streams",
            "sun.nio.ch.IO*",
            "sun.nio.ch.Socket*");

    private CompilerHints() {}

    /**
     * Returns the options that keep code from the optimising compiler where the ranks leave it no core. Its work is repeated
     * in every rank and holds all of them up for seconds, and gains little beside what a message costs if that is a switch
     * between processes, or a call to a socket.
     */
    static List<String> forHost(int ranks, int cores, boolean onlySockets) {
        List<String> quick = ranks > cores ? MESSAGE_PATH : ranks == cores && onlySockets ? SOCKET_PATH : List.of();
        List<String> options = new ArrayList<>(quick.isEmpty() ? List.of() : List.of("-XX:CompileCommand=quiet"));
        for (String classes : quick) {
            // A method over its node limit stays with the quick compiler.
            options.add("-XX:CompileCommand=MaxNodeLimit," + classes + "::*,10");
        }
        return options;
    }

    /** Writes the hints to a folder, and returns the JVM option that reads them. */
    public static String install(Path folder) throws IOException {
        try (InputStream hints = Objects.requireNonNull(CompilerHints.class.getResourceAsStream(FILE))) {
            Files.copy(hints, folder.resolve(FILE), REPLACE_EXISTING);
        }
        return "-XX:CompileCommandFile=" + folder.resolve(FILE);
    }
}
