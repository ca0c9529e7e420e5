package io.rankwire.cli.launch.process;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.output.RankOutput;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** One rank's process. Its exit becomes an event. Owned by the launcher's main thread. */
public final class RankProcess {
    private final Process process;
    private final RankOutput output;

    public RankProcess(int rank, ProcessBuilder command, RankOutput output, Reaper reaper, Consumer<Event> events) {
        this.output = output;
        command.redirectInput(rank == 0 ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
        try {
            process = command.start();
        } catch (IOException e) {
            throw new LaunchException(
                    "cannot start rank " + rank + " (" + e.getMessage() + "); check the program, or try fewer ranks",
                    e);
        }
        reaper.watch(process);
        output.readFrom(process);
        // Process.onExit would wait for the pipes, and so for whoever reads the launcher's output.
        Thread.ofPlatform().daemon().name("exit-" + rank).start(() -> {
            try {
                int exitCode = process.waitFor();
                reaper.forget(process);
                events.accept(new Event.Exited(rank, exitCode));
            } catch (InterruptedException e) {
                throw new IllegalStateException("nothing interrupts this thread", e);
            }
        });
    }

    public RankOutput output() {
        return output;
    }

    /** Returns the process and all that it started, to be signalled. {@link Process#destroy} would drop its output. */
    public List<ProcessHandle> family() {
        List<ProcessHandle> family = new ArrayList<>();
        if (process.isAlive()) {
            family.add(process.toHandle());
            process.descendants().forEach(family::add);
        }
        return family;
    }
}
