package io.rankwire.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One rank's process and its output. Owned by the launcher's main thread. */
final class RankProcess {
    private final int rank;
    private final @Nullable RankLog log;
    private final Process process;
    private final List<OutputPump> pumps;

    RankProcess(int rank, ProcessBuilder command, @Nullable RankLog log, Janitor janitor, Consumer<Event> events) {
        this.rank = rank;
        this.log = log;
        command.redirectInput(rank == 0 ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
        try {
            process = command.start();
        } catch (IOException e) {
            throw new LaunchException(
                    "cannot start rank " + rank + " (" + e.getMessage() + "); check the program, or try fewer ranks",
                    e);
        }
        janitor.watch(process);
        pumps = List.of(pump(process.getInputStream(), Console.OUT), pump(process.getErrorStream(), Console.ERR));
        // Process.onExit would wait for the pipes, and so for whoever reads the launcher's output.
        Thread.ofPlatform().daemon().name("exit-" + rank).start(() -> {
            try {
                int exitCode = process.waitFor();
                janitor.forget(process);
                events.accept(new Event.Exited(rank, exitCode));
            } catch (InterruptedException e) {
                throw new IllegalStateException("nothing interrupts this thread", e);
            }
        });
    }

    private OutputPump pump(InputStream source, Console console) {
        List<LineBuffer> targets = new ArrayList<>();
        if (log != null) {
            targets.add(new LineBuffer("", log::write));
        }
        targets.add(toConsole(console));
        return new OutputPump(source, targets);
    }

    private LineBuffer toConsole(Console console) {
        return new LineBuffer("[" + rank + "] ", console::write);
    }

    /** Returns the process and all that it started, to be signalled. {@link Process#destroy} would drop its output. */
    List<ProcessHandle> family() {
        List<ProcessHandle> family = new ArrayList<>();
        if (process.isAlive()) {
            family.add(process.toHandle());
            process.descendants().forEach(family::add);
        }
        return family;
    }

    /** Call once the process has ended. */
    void drainOutput() throws InterruptedException {
        for (OutputPump pump : pumps) {
            pump.drain();
        }
    }

    /** Prints lines on the launcher's stderr as if the rank had. */
    void print(String text) {
        byte[] lines = (text + "\n").getBytes(UTF_8);
        toConsole(Console.ERR).append(lines, lines.length);
    }

    void log(String text) {
        if (log != null) {
            log.write((text + "\n").getBytes(UTF_8));
        }
    }

    void closeLog() throws IOException {
        if (log != null) {
            log.close();
        }
    }
}
