package io.rankwire.internal.os;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A line of text on this process, which others of the same user can read even while it is stopped. It is the name of an
 * empty {@code memfd}, so it vanishes with the process.
 */
public final class Label implements AutoCloseable {
    /** The kernel's limit for the name, in bytes. */
    public static final int MAX_LENGTH = 249;

    private static final int MFD_CLOEXEC = 1;
    private static final String BEFORE = "/memfd:";
    private static final String AFTER = " (deleted)";

    private final int descriptor;

    public Label(String text) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            descriptor = Libc.callInt("memfd_create", arena.allocateFrom(text).address(), MFD_CLOEXEC);
        }
    }

    /** Returns a process's labels that start with a prefix; none if it has ended or may not be looked at. */
    public static List<String> of(long pid, String prefix) {
        List<String> labels = new ArrayList<>();
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(Path.of("/proc/" + pid + "/fd"))) {
            for (Path descriptor : descriptors) {
                String target = targetOf(descriptor);
                if (target.startsWith(BEFORE + prefix) && target.endsWith(AFTER)) {
                    labels.add(target.substring(BEFORE.length(), target.length() - AFTER.length()));
                }
            }
        } catch (IOException | DirectoryIteratorException e) {
            return List.of();
        }
        return labels;
    }

    private static String targetOf(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException closedMeanwhile) {
            return "";
        }
    }

    /** Removes the label. Its one owner calls this once. */
    @Override
    public void close() throws IOException {
        Libc.callInt("close", descriptor);
    }
}
