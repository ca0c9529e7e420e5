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

    /** What handles a message, as opposed to its bytes. */
    private static final List<String> MESSAGE_PATH =
            List.of("engine.*", "collective.*", "transport.*", "memory.Storage");

    private CompilerHints() {}

    /**
     * Returns the options for a host with more ranks than cores, which keep the message path from the optimising compiler.
     * There a message costs a switch between processes, beside which that compiler gains little, while its work is repeated
     * in every rank and holds all of them up for seconds. A method over its node limit stays with the quick compiler.
     */
    static List<String> forCrowdedHost() {
        List<String> options = new ArrayList<>(List.of("-XX:CompileCommand=quiet"));
        for (String classes : MESSAGE_PATH) {
            options.add("-XX:CompileCommand=MaxNodeLimit,io.rankwire.internal." + classes + "::*,10");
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
