package io.rankwire.cli;

import io.rankwire.cli.launch.ClassPath;
import io.rankwire.cli.launch.Job;
import io.rankwire.cli.launch.LaunchException;
import io.rankwire.cli.launch.Launcher;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Turns the flags of {@code rankwire run} into a checked {@link Job}, and launches it. */
@Command(
        name = "run",
        description = "Run a program as several ranks.",
        customSynopsis = "rankwire run [OPTIONS] (File.java | app.jar | -cp PATH MainClass) [ARGS...]",
        sortOptions = false)
final class RunCommand implements Callable<Integer> {
    private static final List<String> TRANSPORTS = List.of("auto", "shm", "tcp");
    private static final List<String> BACKENDS = List.of("rankwire", "gloo", "nccl");

    @Mixin
    TopologyOptions topology = new TopologyOptions();

    @Option(names = "--transport", paramLabel = "T", description = "auto (default), shm or tcp.")
    @Nullable
    String transport;

    @Option(names = "--backend", paramLabel = "B", description = "rankwire (default), gloo or nccl.")
    @Nullable
    String backend;

    @Option(names = "-J", paramLabel = "OPTION", description = "An option for each rank's JVM, as in -J-Xmx2g.")
    List<String> jvmOptions = new ArrayList<>();

    @Option(
            names = {"-cp", "-classpath", "--class-path"},
            paramLabel = "PATH",
            description = "The program's class path. The library is added to it.")
    String classPath = "";

    @Option(
            names = {"--log-dir", "--log_dir"},
            paramLabel = "DIR",
            description = "Also write each rank's output to DIR/rank-N.log.")
    @Nullable
    Path logDir;

    @Option(
            names = "--trace",
            paramLabel = "FILE",
            description = "Write a timeline of the ranks' operations to FILE, in Chrome trace format.")
    @Nullable
    Path trace;

    @Option(
            names = {"--max-restarts", "--max_restarts"},
            paramLabel = "N",
            description = "After a failure, start all ranks again, up to N times (default 0).")
    int maxRestarts;

    @Parameters(paramLabel = "PROGRAM [ARGS]", description = "The program, and the arguments that each rank gets.")
    List<String> command = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        return Launcher.run(job());
    }

    private Job job() {
        if (maxRestarts < 0) {
            throw new LaunchException("--max-restarts " + maxRestarts + " is negative; use 0 or more");
        }
        if (maxRestarts > 0 && topology.nodes > 1) {
            throw new LaunchException("--max-restarts " + maxRestarts + " works on one node only, but --nnodes is "
                    + topology.nodes + "; leave it out, and have the scheduler restart the launchers");
        }
        checkJvmOptions(jvmOptions);
        if (command.isEmpty()) {
            throw new LaunchException("no program to run; name a File.java, an app.jar or -cp PATH MainClass");
        }
        return new Job(
                topology.check(),
                command.getFirst(),
                List.copyOf(command.subList(1, command.size())),
                ClassPath.parse(classPath),
                List.copyOf(jvmOptions),
                environment(),
                logDir,
                trace,
                maxRestarts);
    }

    static void checkJvmOptions(List<String> jvmOptions) {
        for (String option : jvmOptions) {
            if (!option.startsWith("-") && !option.startsWith("@")) {
                throw new LaunchException("-J" + option + " is not a JVM option; give each as one word with its dash,"
                        + " as in -J-Xmx2g or -J--add-modules=java.sql");
            }
        }
    }

    private Map<String, String> environment() {
        Map<String, String> environment = new HashMap<>();
        if (transport != null) {
            environment.put("RANKWIRE_TRANSPORT", oneOf(TRANSPORTS, "transport", transport));
        }
        if (backend != null) {
            environment.put("RANKWIRE_BACKEND", oneOf(BACKENDS, "backend", backend));
        }
        if ("gloo".equals(backend) && "shm".equals(transport)) {
            throw new LaunchException("--backend gloo speaks only TCP; leave out --transport shm");
        }
        return Map.copyOf(environment);
    }

    private static String oneOf(List<String> choices, String kind, String value) {
        if (!choices.contains(value)) {
            throw new LaunchException("unknown " + kind + " '" + value + "'; use one of " + String.join(", ", choices));
        }
        return value;
    }
}
