package io.rankwire.cli.launch.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What {@link ProcessHandle} lacks. */
public final class Processes {
    private Processes() {}

    /** Sends a signal such as {@code USR1} to those that are alive. */
    public static void signal(String signal, List<ProcessHandle> processes) throws IOException, InterruptedException {
        if (signal.equals("TERM")) {
            processes.forEach(ProcessHandle::destroy);
            return;
        }
        List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", "kill -s \"$0\" \"$@\"", signal));
        processes.stream().filter(ProcessHandle::isAlive).forEach(process -> command.add(Long.toString(process.pid())));
        new ProcessBuilder(command)
                .redirectOutput(Redirect.DISCARD)
                .redirectError(Redirect.DISCARD)
                .start()
                .waitFor();
    }

    /** An orphan that has ended stays a zombie until init reaps it. Java calls that alive, but it has no command. */
    public static boolean hasEnded(ProcessHandle process) {
        return !process.isAlive() || process.info().command().isEmpty();
    }

    /** Returns the variables with which a process started, as {@code NAME=value}, if they can be read. */
    static Stream<String> environment(ProcessHandle process) {
        try {
            return Stream.of(Files.readString(Path.of("/proc/" + process.pid() + "/environ"), ISO_8859_1)
                    .split("\0", -1));
        } catch (IOException goneOrForeign) {
            return Stream.empty();
        }
    }
}
