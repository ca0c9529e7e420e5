package io.rankwire.testing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A folder that the test JVM shares with its workers, and removes when it exits. */
final class Scratch {
    static final String PROPERTY = "rankwire.test.scratch";

    private static final Path FOLDER = open();

    private Scratch() {}

    static Path folder() {
        return FOLDER;
    }

    static Path newFile() {
        try {
            return Files.createTempFile(FOLDER, "", "");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Path open() {
        String inherited = System.getProperty(PROPERTY);
        if (inherited != null) {
            return Path.of(inherited);
        }
        try {
            Path folder = Files.createTempDirectory("rankwire-test");
            Runtime.getRuntime().addShutdownHook(new Thread(() -> remove(folder.toFile())));
            return folder;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void remove(File folder) {
        for (File file : folder.listFiles()) {
            file.delete();
        }
        folder.delete();
    }
}
