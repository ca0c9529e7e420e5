package io.rankwire.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.rankwire.cli.launch.Launcher;
import io.rankwire.cli.launch.job.Debugging;
import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.internal.config.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
    /** What IDEs propose. */
    private static final int DEBUGGER_PORT = 5005;

    @Spec
    @Nullable
    CommandSpec spec;

    @Mixin
    ProgramOptions first = new ProgramOptions();

    @Mixin
    TopologyOptions topology = new TopologyOptions();

    @Mixin
    LifetimeOptions lifetime = new LifetimeOptions();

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
            names = {"--local-ranks-filter", "--local_ranks_filter"},
            paramLabel = "K,...",
            description = "Print only the output of these local ranks.")
    String shownLocalRanks = "";

    @Option(names = "--role", paramLabel = "NAME", description = "Give the ranks this ROLE_NAME.")
    @Nullable
    String role;

    @Option(
            names = "--debug",
            paramLabel = "RANK[:PORT]",
            description = "Debug a rank, with no timeouts. A Java rank waits for a debugger (default port 5005).")
    @Nullable
    String debug;

    @Override
    public Integer call() throws IOException, InterruptedException {
        return Launcher.run(job());
    }

    Job job() {
        CommandSpec run = requireNonNull(spec);
        Torchrun.refuseForeignFlags(run);
        if (first.ranks != null
                && topology.nodeCount() == 1
                && !run.commandLine().getParseResult().hasMatchedOption("--nproc-per-node")) {
            // A flag takes precedence over PET_NPROC_PER_NODE.
            topology.ranksPerNode = null;
        }
        List<ProgramOptions> programs = first.withFollowing(run);
        boolean fillsNodes = programs.size() == 1 && first.ranks == null;
        List<Integer> counts = programs.stream()
                .map(program -> requireNonNullElse(program.ranks, 1))
                .toList();
        Topology nodes = topology.check(fillsNodes ? List.of() : counts);
        List<Segment> segments = IntStream.range(0, programs.size())
                .mapToObj(i -> programs.get(i).check(fillsNodes ? nodes.worldSize() : counts.get(i)))
                .toList();
        Debugging debugging = debugging(nodes.worldSize());
        return new Job(
                nodes,
                segments,
                environment(debugging),
                logDir,
                Flags.items(shownLocalRanks).stream()
                        .map(rank -> Flags.integer(rank, "a rank in --local-ranks-filter", 0, Integer.MAX_VALUE))
                        .collect(toSet()),
                trace,
                lifetime.recovery(nodes.worldSize()),
                lifetime.shutdown(),
                debugging);
    }

    private @Nullable Debugging debugging(int worldSize) {
        if (debug == null) {
            return null;
        }
        String[] parts = debug.split(":", 2);
        return new Debugging(
                Flags.integer(parts[0], "--debug's rank", 0, worldSize - 1),
                parts.length == 1 ? DEBUGGER_PORT : Flags.integer(parts[1], "--debug's port", 0, 65_535));
    }

    private Map<String, String> environment(@Nullable Debugging debugging) {
        Map<String, String> environment = new HashMap<>(links.environment());
        if (role != null) {
            environment.put("ROLE_NAME", role);
        }
        if (debugging != null) {
            environment.put(Settings.DEBUGGING, "true");
        }
        return environment;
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
