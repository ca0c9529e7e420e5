package io.rankwire.cli.launch.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Passes one rank's stdout and stderr to the launcher's, and to the rank's log if it has one. Main thread only. */
public final class RankOutput {
    private final String prefix;
    private final boolean shown;
    private final @Nullable RankLog log;
    private final List<OutputPump> pumps = new ArrayList<>();

    /** Opens the log, so that a folder that cannot be written is found before the rank starts. */
    public RankOutput(int rank, boolean shown, @Nullable Path logDir, int restarts) {
        this.prefix = "[" + rank + "] ";
        this.shown = shown;
        this.log = logDir == null ? null : new RankLog(logDir, rank, restarts);
    }

    public void readFrom(Process process) {
        pump(process.getInputStream(), Console.OUT);
        pump(process.getErrorStream(), Console.ERR);
    }

    private void pump(InputStream source, Console console) {
        List<LineBuffer> targets = new ArrayList<>();
        if (log != null) {
            targets.add(log.newStream());
        }
        if (shown) {
            targets.add(console.newStream(prefix));
        }
        pumps.add(new OutputPump(source, targets));
    }

    /** Waits for the last output. Call once the process has ended. */
    public void drain() throws InterruptedException {
        for (OutputPump pump : pumps) {
            pump.drain();
        }
        pumps.clear();
    }

    /** Prints lines on the launcher's stderr as if the rank had. */
    public void print(String text) throws InterruptedException {
        write(text, Console.ERR.newStream(prefix));
    }

    public void log(String text) throws InterruptedException {
        if (log != null) {
            write(text, log.newStream());
        }
    }

    private static void write(String text, LineBuffer stream) throws InterruptedException {
        byte[] lines = (text + "\n").getBytes(UTF_8);
        stream.append(lines, lines.length);
    }

    public void closeLog() throws IOException {
        if (log != null) {
            log.close();
        }
    }
}
