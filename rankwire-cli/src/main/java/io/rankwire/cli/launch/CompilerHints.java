package io.rankwire.cli.launch;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** The compile commands that shorten a rank's warm-up. The file itself says how. */
public final class CompilerHints {
    private static final String FILE = "compiler-hints.txt";

    private CompilerHints() {}

    /** Writes the hints to a folder, and returns the JVM option that reads them. */
    public static String install(Path folder) throws IOException {
        try (InputStream hints = Objects.requireNonNull(CompilerHints.class.getResourceAsStream(FILE))) {
            Files.copy(hints, folder.resolve(FILE), REPLACE_EXISTING);
        }
        return "-XX:CompileCommandFile=" + folder.resolve(FILE);
    }
}
