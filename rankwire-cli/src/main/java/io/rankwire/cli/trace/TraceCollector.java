package io.rankwire.cli.trace;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.trace.Activity;
import io.rankwire.internal.trace.TraceLog;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The launcher's part in {@code --trace}: has the ranks keep logs, and merges them. Without the flag it does nothing. */
public final class TraceCollector {
    private final @Nullable Path file;
    private final Path logs;
    private final long originNanos;

    /** When each log's attempt was over. */
    private final Map<Path, Long> endNanos = new HashMap<>();

    public TraceCollector(Job job, Path logs) throws IOException {
        this.file = job.trace();
        this.logs = logs;
        // Nodes share only the wall clock. On one, small numbers keep their nanoseconds in a viewer's doubles.
        this.originNanos = System.nanoTime()
                - (job.topology().nodes() > 1
                        ? Duration.between(Instant.EPOCH, Instant.now()).toNanos()
                        : 0);
        if (file != null) {
            Files.createDirectory(logs);
            try {
                Files.write(file, new byte[0]);
            } catch (IOException e) {
                throw new LaunchException(cannotWrite(e) + "; give --trace a file in a folder that exists", e);
            }
        }
    }

    public Map<String, String> variables() {
        return file == null ? Map.of() : Map.of(Settings.TRACE_FOLDER, logs.toString());
    }

    /** Writes the trace of all attempts so far, once their ranks have ended. Returns false, having said why, if it cannot. */
    public boolean write() {
        if (file == null) {
            return true;
        }
        long nowNanos = System.nanoTime();
        boolean cut = false;
        try (Stream<Path> paths = Files.list(logs);
                OutputStream out = Files.newOutputStream(file);
                ChromeTrace trace = new ChromeTrace(out, originNanos)) {
            for (Path log : paths.sorted().toList()) {
                List<Activity> activities = TraceLog.read(log);
                cut |= activities.size() >= TraceLog.CAPACITY - 1;
                trace.add(activities, endNanos.computeIfAbsent(log, _ -> nowNanos));
            }
        } catch (IOException e) {
            Console.say(cannotWrite(e));
            return false;
        }
        if (cut) {
            Console.say("the trace has only the last " + TraceLog.CAPACITY + " operations of each rank");
        }
        return true;
    }

    private String cannotWrite(IOException cause) {
        return "cannot write the trace to " + file + " (" + cause + ")";
    }
}
