package io.rankwire.cli.launch.process;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.List;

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
}
