package io.rankwire.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The test JVM's handle on a process that runs {@link WorkerMain}. */
final class Worker {
    enum State {
        STARTING,
        IDLE,
        RUNNING,
        FAILED,
        /** The process ended without a verdict. */
        GONE
    }

    private static final Set<Process> LIVE = ConcurrentHashMap.newKeySet();

    static {
        // A frozen worker cannot notice that its input has ended.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> LIVE.forEach(Process::destroyForcibly)));
    }

    private final Process process;
    private final StringBuilder output = new StringBuilder();
    private volatile State state = State.STARTING;
    private volatile boolean dumped;

    private Worker(Process process) {
        this.process = process;
    }

    /** Starts a JVM with some more options. */
    static Worker start(List<String> options) {
        ProcessBuilder builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-ea",
                        "-XX:-UsePerfData",
                        "-Dstdout.encoding=UTF-8",
                        "-Dstderr.encoding=UTF-8",
                        "-D" + Scratch.PROPERTY + "=" + Scratch.folder(),
                        "-cp",
                        System.getProperty("java.class.path"),
                        WorkerMain.class.getName())
                .redirectErrorStream(true);
        builder.command().addAll(1, options);
        System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.startsWith("rankwire."))
                .forEach(name -> builder.command().add(1, "-D" + name + "=" + System.getProperty(name)));
        builder.environment().keySet().removeIf(name -> name.startsWith("RANKWIRE_") || name.equals("LOCAL_RANK"));
        try {
            Worker worker = new Worker(builder.start());
            LIVE.add(worker.process);
            Thread.ofPlatform().daemon().name("worker-output").start(worker::readOutput);
            return worker;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void readOutput() {
        try (BufferedReader in = process.inputReader(UTF_8)) {
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                if (line.endsWith(WorkerMain.READY) || line.endsWith(WorkerMain.PASSED)) {
                    state = State.IDLE;
                } else if (line.endsWith(WorkerMain.FAILED)) {
                    state = State.FAILED;
                } else if (line.endsWith(WorkerMain.DUMPED)) {
                    dumped = true;
                } else {
                    append(line);
                }
            }
        } catch (IOException e) {
            append("(the output ends here: " + e.getMessage() + ")");
        }
        if (state != State.FAILED) {
            state = State.GONE;
        }
    }

    private synchronized void append(String line) {
        output.append(line).append('\n');
    }

    synchronized String output() {
        return output.toString();
    }

    State state() {
        return state;
    }

    Process process() {
        return process;
    }

    synchronized void assign(String assignment) {
        output.setLength(0);
        state = State.RUNNING;
        tell(assignment);
    }

    /** Asks for the stacks of all threads, which appear in the output. */
    void requestDump() {
        dumped = false;
        tell(WorkerMain.DUMP);
    }

    boolean hasDumped() {
        return dumped;
    }

    private void tell(String line) {
        try {
            Writer in = process.outputWriter(UTF_8);
            in.write(line + "\n");
            in.flush();
        } catch (IOException e) {
            append("(the worker takes no input: " + e.getMessage() + ")");
            state = State.GONE;
        }
    }

    /** Sends SIGKILL, and returns once the process has ended. */
    void kill() {
        process.toHandle().destroyForcibly();
        process.onExit().join();
        LIVE.remove(process);
    }
}
