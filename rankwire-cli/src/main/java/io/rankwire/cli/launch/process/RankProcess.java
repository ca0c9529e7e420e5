package io.rankwire.cli.launch.process;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.output.RankOutput;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** One rank's process. Its exit becomes an event. Owned by the launcher's main thread. */
public final class RankProcess {
    private final Process process;

    public RankProcess(int rank, ProcessBuilder command, RankOutput output, Reaper reaper, Consumer<Event> events) {
        reaper.mark(command, rank);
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

    public ProcessHandle handle() {
        return process.toHandle();
    }

    /** Gives the process some time to end, then SIGTERM and as much again, then SIGKILL. Returns at once. */
    public void stopAfter(Duration grace) {
        Thread.ofPlatform().daemon().name("stop-" + process.pid()).start(() -> {
            try {
                if (!process.waitFor(grace)) {
                    List<ProcessHandle> family = family();
                    family.forEach(ProcessHandle::destroy);
                    process.waitFor(grace);
                    family.forEach(ProcessHandle::destroyForcibly);
                }
            } catch (InterruptedException e) {
                throw new IllegalStateException("nothing interrupts this thread", e);
            }
        });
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
