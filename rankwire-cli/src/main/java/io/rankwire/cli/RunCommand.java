package io.rankwire.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.rankwire.cli.launch.Launcher;
import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import io.rankwire.cli.launch.job.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Turns the flags of {@code rankwire run} into a checked {@link Job}, and launches it. */
@Command(
        name = "run",
        description = "Run a program as several ranks.",
        customSynopsis = {
            "rankwire run [OPTIONS] PROGRAM [ARGS...] [: [OPTIONS] PROGRAM [ARGS...]]...",
            "PROGRAM is File.java, app.jar, -cp PATH MainClass, or any other command.",
            "-n, -J and -cp apply to the next program; '\\:' passes it a colon."
        },
        sortOptions = false)
final class RunCommand implements Callable<Integer> {
    @Spec
    @Nullable
    CommandSpec spec;

    @Mixin
    ProgramOptions first = new ProgramOptions();

    @Mixin
    TopologyOptions topology = new TopologyOptions();

    @Mixin
    LinkOptions links = new LinkOptions();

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
        List<ProgramOptions> programs = first.withFollowing(requireNonNull(spec));
        boolean fillsNodes = programs.size() == 1 && first.ranks == null;
        List<Integer> counts = programs.stream()
                .map(program -> requireNonNullElse(program.ranks, 1))
                .toList();
        Topology nodes = topology.check(fillsNodes ? List.of() : counts);
        List<Segment> segments = IntStream.range(0, programs.size())
                .mapToObj(i -> programs.get(i).check(fillsNodes ? nodes.worldSize() : counts.get(i)))
                .toList();
        return new Job(nodes, segments, links.environment(), logDir, trace, maxRestarts);
    }

    static void checkJvmOptions(List<String> jvmOptions) {
        for (String option : jvmOptions) {
            if (!option.startsWith("-") && !option.startsWith("@")) {
                throw new LaunchException("-J" + option + " is not a JVM option; give each as one word with its dash,"
                        + " as in -J-Xmx2g or -J--add-modules=java.sql");
            }
        }
    }
}
