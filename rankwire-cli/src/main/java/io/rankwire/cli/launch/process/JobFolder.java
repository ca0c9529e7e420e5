package io.rankwire.cli.launch.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.cli.launch.job.LaunchException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Makes a job's temporary folder. A scheduler's {@code TMPDIR} may be missing, read-only or very long. */
final class JobFolder {
    /** The path of a Unix socket has at most 103 bytes on macOS, and the socket's own name takes up to 16 of them. */
    private static final int MAX_PATH_BYTES = 87;

    private JobFolder() {}

    /** Returns a new folder that only this user can enter. */
    static Path create() {
        String name = "rankwire-" + Long.toHexString(ThreadLocalRandom.current().nextLong());
        List<String> obstacles = new ArrayList<>();
        for (String parent : new LinkedHashSet<>(List.of(System.getProperty("java.io.tmpdir"), "/tmp", "/dev/shm"))) {
            Path folder = Path.of(parent, name).toAbsolutePath();
            if (folder.toString().getBytes(UTF_8).length > MAX_PATH_BYTES) {
                obstacles.add(parent + " is too long for a socket's path");
            } else if (folder.toString().contains(File.pathSeparator)) {
                obstacles.add(parent + " cannot be part of a class path");
            } else {
                try {
                    return Files.createDirectory(
                            folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
                } catch (IOException e) {
                    obstacles.add(e.toString());
                }
            }
        }
        throw new LaunchException("cannot create a temporary folder (" + String.join("; ", obstacles)
                + "); set TMPDIR to a writable one with a short path");
    }
}
