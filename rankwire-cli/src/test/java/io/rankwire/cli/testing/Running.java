package io.rankwire.cli.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.function.BooleanSupplier;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A started {@link Command}. A wait past the deadline fails the test with the output so far. For one thread. */
public final class Running implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(25);
    private static final Pattern PEAK = Pattern.compile("VmHWM:\\s+(\\d+) kB");

    // Files need no reading thread, and never fill up as a pipe does.
    private final Path out = Files.createTempFile("command", ".out");
    private final Path err = Files.createTempFile("command", ".err");
    private final long startNanos = System.nanoTime();
    private final Duration deadline;
    private final Process process;

    /** Remembered, as they can no longer be traced once their parent has died. */
    private final Set<ProcessHandle> descendants = new HashSet<>();

    Running(ProcessBuilder builder, String input, Duration deadline) throws IOException {
        this.deadline = deadline;
        process =
                builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
        try (OutputStream stdin = process.getOutputStream()) {
            stdin.write(input.getBytes(UTF_8));
        }
    }

    /** Sends a signal, such as "STOP", to a process that the test started. */
    public static void signal(String name, long pid) {
        Command.of("/bin/sh", "-c", "kill -" + name + " " + pid).run().assertSuccess();
    }

    public ProcessHandle handle() {
        return process.toHandle();
    }

    /** Waits until stdout or stderr holds a match, and returns the first. */
    public MatchResult awaitOutput(String regex) {
        Pattern pattern = Pattern.compile(regex, Pattern.MULTILINE);
        awaitUntil(
                "printed no match of " + regex,
                deadline,
                () -> !process.isAlive() || pattern.matcher(output()).find());
        return pattern.matcher(output())
                .results()
                .findFirst()
                .orElseThrow(() -> new AssertionError("ended with no match of " + regex + "\n" + output()));
    }

    /** Waits for the process to end. */
    public Result await() {
        awaitUntil("did not end", deadline, () -> !process.isAlive());
        return new Result(process.exitValue(), read(out), read(err), elapsed());
    }

    /** Waits for the process to end, and returns the most memory that any one process under it held. Linux only. */
    public long awaitPeakBytes() {
        LongAccumulator peak = new LongAccumulator(Math::max, 0);
        awaitUntil("did not end", deadline, () -> {
            descendants.forEach(child -> peak.accumulate(peakBytesOf(child)));
            return !process.isAlive();
        });
        return peak.get();
    }

    /** Returns the most memory that a process has held so far, or 0 if it has ended. Linux only. */
    public static long peakBytesOf(ProcessHandle process) {
        try {
            Matcher peak = PEAK.matcher(Files.readString(Path.of("/proc/" + process.pid() + "/status")));
            return peak.find() ? Long.parseLong(peak.group(1)) << 10 : 0;
        } catch (IOException _) {
            return 0;
        }
    }

    /** Fails unless the process, and every process seen under it during a wait, has ended within the limit. */
    public void assertAllEndWithin(Duration limit) {
        awaitUntil(
                "left processes alive",
                elapsed().plus(limit),
                () -> !process.isAlive() && survivors().isEmpty());
    }

    private List<ProcessHandle> survivors() {
        // An orphan stays a zombie until init reaps it, and Java calls that alive; but it has no command any more.
        return descendants.stream()
                .filter(child -> child.isAlive() && child.info().command().isPresent())
                .toList();
    }

    private void awaitUntil(String complaint, Duration sinceStart, BooleanSupplier condition) {
        while (true) {
            boolean done = condition.getAsBoolean();
            noteDescendants();
            if (done) {
                return;
            }
            if (elapsed().compareTo(sinceStart) > 0) {
                throw new AssertionError("the command " + complaint + " after " + elapsed() + "\n" + output());
            }
            try {
                Thread.sleep(POLL);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new AssertionError("interrupted, and the command " + complaint + "\n" + output(), e);
            }
        }
    }

    private void noteDescendants() {
        if (process.isAlive()) {
            process.descendants().forEach(descendants::add);
        }
    }

    private Duration elapsed() {
        return Duration.ofNanos(System.nanoTime() - startNanos);
    }

    private String output() {
        return read(out) + read(err);
    }

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Kills the process and all that it started. */
    @Override
    public void close() {
        noteDescendants();
        process.destroyForcibly().onExit().join();
        // A launcher's reaper ignores SIGTERM, and so gets a moment to delete its folder.
        survivors().forEach(ProcessHandle::destroy);
        try {
            assertAllEndWithin(Duration.ofMillis(500));
        } catch (AssertionError _) {
            survivors().forEach(ProcessHandle::destroyForcibly);
        }
        out.toFile().delete();
        err.toFile().delete();
    }
}
