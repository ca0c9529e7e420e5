package io.rankwire.internal.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toMap;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Names a process so that another one, which can see it in {@code /proc}, can later tell for certain that it has ended. */
public final class ProcessId {
    /** Stands for a process that nobody can see. */
    public static final String UNKNOWN = "";

    // Fields of /proc/PID/stat, counted from the one after the command's name.
    private static final int STATE = 0;
    private static final int SESSION = 3;
    private static final int FLAGS = 6;
    private static final int START_TIME = 19;

    /** Linux sets it before it closes a process's sockets, and a zombie keeps it. */
    private static final long PF_EXITING = 4;

    private static final String PID_SPACE = pidSpace();

    /** This process: the kernel and the namespace that know its number, that number, and when it started. */
    public static final String SELF =
            identify(Long.toString(ProcessHandle.current().pid()));

    private ProcessId() {}

    private static String pidSpace() {
        try {
            return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip()
                    + Files.readSymbolicLink(Path.of("/proc/self/ns/pid"));
        } catch (IOException notLinux) {
            return UNKNOWN;
        }
    }

    /** Returns a test for the end of a process that is running now. It stays false for one that is out of sight. */
    public static BooleanSupplier watch(String process) {
        String[] words = process.split(" ", -1);
        boolean visible = words.length == 3
                && words[0].equals(PID_SPACE)
                && words[1].matches("[0-9]+")
                && identify(words[1]).equals(process);
        return visible ? () -> hasEnded(words[1], process) : () -> false;
    }

    private static boolean hasEnded(String pid, String process) {
        String now = identify(pid);
        // A failure to read, as for lack of descriptors, proves nothing.
        return now.equals(UNKNOWN) ? Files.notExists(Path.of("/proc", pid)) : !now.equals(process);
    }

    public enum State {
        /** By a signal. */
        STOPPED,
        /** Stopped by a debugger. */
        TRACED,
        /** It runs or has ended, or this is not Linux. */
        OTHER
    }

    public static State state(long pid) {
        try {
            return switch (stat(Long.toString(pid))[STATE]) {
                case "T" -> State.STOPPED;
                case "t" -> State.TRACED;
                default -> State.OTHER;
            };
        } catch (IOException gone) {
            return State.OTHER;
        }
    }

    /** Returns the number of a process's session, or empty text if that cannot be read. */
    public static String session(long pid) {
        try {
            return stat(Long.toString(pid))[SESSION];
        } catch (IOException gone) {
            return "";
        }
    }

    /** Returns the variables with which a process started, or none if they cannot be read. */
    public static Map<String, String> environment(long pid) {
        try {
            Charset charset = Charset.forName(System.getProperty("native.encoding"), Charset.defaultCharset());
            return Stream.of(new String(Files.readAllBytes(Path.of("/proc/" + pid + "/environ")), charset)
                            .split("\0", -1))
                    .map(variable -> variable.split("=", 2))
                    .filter(parts -> parts.length == 2)
                    .collect(toMap(parts -> parts[0], parts -> parts[1], (first, _) -> first));
        } catch (IOException ended) {
            return Map.of();
        }
    }

    private static String[] stat(String pid) throws IOException {
        String stat = new String(Files.readAllBytes(Path.of("/proc", pid, "stat")), ISO_8859_1);
        return stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
    }

    private static String identify(String pid) {
        try {
            String[] fields = stat(pid);
            boolean exiting = (Long.parseLong(fields[FLAGS]) & PF_EXITING) != 0;
            return exiting ? "exiting" : PID_SPACE + " " + pid + " " + fields[START_TIME];
        } catch (IOException gone) {
            return UNKNOWN;
        }
    }
}
