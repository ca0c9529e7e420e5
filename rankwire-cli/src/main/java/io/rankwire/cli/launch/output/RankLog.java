package io.rankwire.cli.launch.output;

import io.rankwire.cli.launch.job.LaunchException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** The file that holds a rank's output in one attempt. A full disk costs the log, not the job. Thread-safe. */
final class RankLog implements AutoCloseable {
    private final Path file;
    private final OutputStream out;
    private final Destination destination = new Destination();
    private boolean open = true;

    RankLog(Path folder, int rank, int restarts) {
        file = folder.resolve("rank-" + rank + (restarts == 0 ? "" : ".restart-" + restarts) + ".log");
        try {
            Files.createDirectories(folder);
            out = new FileOutputStream(file.toFile());
        } catch (IOException e) {
            throw new LaunchException("cannot write " + file + " (" + e + "); give --log-dir a writable folder", e);
        }
    }

    LineBuffer newStream() {
        return new LineBuffer("", destination, this::write);
    }

    private synchronized void write(byte[] lines) {
        try {
            if (open) {
                out.write(lines);
            }
        } catch (IOException e) {
            open = false;
            Console.say("stopped writing " + file + ": " + e.getMessage());
        }
    }

    @Override
    public synchronized void close() throws IOException {
        open = false;
        out.close();
    }
}
