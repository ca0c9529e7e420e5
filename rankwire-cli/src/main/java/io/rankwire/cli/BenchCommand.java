package io.rankwire.cli;

import io.rankwire.cli.bench.BenchOptions;
import io.rankwire.cli.bench.BenchRank;
import io.rankwire.cli.bench.ExternalLaunch;
import io.rankwire.cli.bench.RankZeroOutput;
import io.rankwire.cli.launch.Launcher;
import io.rankwire.cli.launch.job.Job;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Runs {@link BenchRank}: as all the ranks of a job, or as the one rank that another launcher has asked for. */
@Command(
        name = "bench",
        description = "Measure latency, bandwidth, message rate and collectives.",
        customSynopsis = "rankwire bench [OPTIONS] [CASE[:SIZES]]...",
        footer =
                "%nStarted by torchrun, mpirun or srun, and given no flag about ranks or nodes, it is one rank of their job.",
        sortOptions = false,
        modelTransformer = BenchCommand.LauncherFlags.class)
final class BenchCommand implements Callable<Integer> {
    static final class LauncherFlags implements IModelTransformer {
        @Override
        public CommandSpec transform(CommandSpec bench) {
            return RunHelp.addFlags(bench, RunFlag.Kind.LINK, RunFlag.Kind.LAYOUT);
        }
    }

    @Spec
    CommandSpec spec = CommandSpec.create();

    @Mixin(name = "options")
    BenchOptions options = new BenchOptions();

    @Option(names = "-n", paramLabel = "N", description = "The number of ranks (default 2).")
    @Nullable
    Integer ranks;

    @Option(names = "-J", paramLabel = "OPTION", description = "An option for each rank's JVM, as in -J-Xmx2g.")
    List<String> jvmOptions = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        options.check();
        RunCommand.checkJvmOptions(jvmOptions);
        List<String> arguments =
                given(spec.mixins().getOrDefault("options", spec).options());
        arguments.addAll(spec.positionalParameters().getFirst().originalStringValues());
        List<String> layout = given(RunFlag.Kind.LAYOUT);
        if (ranks == null && layout.isEmpty() && ExternalLaunch.isWanted()) {
            RunArguments links = new RunArguments(given(RunFlag.Kind.LINK));
            return ExternalLaunch.run(jvmOptions, LinkOptions.environment(links), arguments);
        }
        return launch(layout, arguments);
    }

    private List<String> given(RunFlag.Kind kind) {
        return given(Stream.of(RunFlag.values())
                .filter(flag -> flag.kind == kind)
                .map(flag -> spec.findOption(flag.toString()))
                .toList());
    }

    /** Returns those of some flags that the user gave, for another command to read. */
    private static List<String> given(List<OptionSpec> flags) {
        List<String> words = new ArrayList<>();
        for (OptionSpec option : flags) {
            for (String value : option.originalStringValues()) {
                if (option.arity().max() > 0) {
                    words.add(option.longestName() + "=" + value);
                } else if (Boolean.TRUE.equals(option.getValue())) {
                    words.add(option.longestName());
                }
            }
        }
        return words;
    }

    private int launch(List<String> layout, List<String> arguments) throws IOException, InterruptedException {
        List<String> words = new ArrayList<>(layout);
        RunArguments nodes = new RunArguments(layout);
        if (ranks != null) {
            words.add("-n=" + ranks);
        } else if (!nodes.isGiven(RunFlag.RANKS_PER_NODE) && new TopologyOptions(nodes).nodeCount() == 1) {
            words.add("-n=2");
        }
        words.addAll(given(RunFlag.Kind.LINK));
        jvmOptions.forEach(option -> words.add("-J" + option));
        words.addAll(List.of("-cp", BenchRank.classPath().toString(), BenchRank.class.getName()));
        words.addAll(arguments);
        Job job = new RunCommand(new RunArguments(words)).job();
        options.checkFor(job.topology().worldSize(), job.topology().nodeRank() == 0);
        try (var _ = RankZeroOutput.install()) {
            return Launcher.run(job);
        }
    }
}
