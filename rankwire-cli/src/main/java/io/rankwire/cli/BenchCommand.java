package io.rankwire.cli;

import io.rankwire.cli.bench.BenchOptions;
import io.rankwire.cli.bench.BenchRank;
import io.rankwire.cli.bench.ExternalLaunch;
import io.rankwire.cli.bench.RankZeroOutput;
import io.rankwire.cli.launch.job.Topology;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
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
        sortOptions = false)
final class BenchCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec = CommandSpec.create();

    @Mixin(name = "options")
    BenchOptions options = new BenchOptions();

    @Option(names = "-n", paramLabel = "N", description = "The number of ranks (default 2).")
    @Nullable
    Integer ranks;

    @Mixin(name = "links")
    LinkOptions links = new LinkOptions();

    @Option(names = "-J", paramLabel = "OPTION", description = "An option for each rank's JVM, as in -J-Xmx2g.")
    List<String> jvmOptions = new ArrayList<>();

    @Mixin(name = "topology")
    TopologyOptions topology = new TopologyOptions();

    @Override
    public Integer call() throws IOException, InterruptedException {
        options.check();
        RunCommand.checkJvmOptions(jvmOptions);
        List<String> arguments = given("options");
        arguments.addAll(spec.positionalParameters().getFirst().originalStringValues());
        List<String> layout = given("topology");
        if (ranks == null && layout.isEmpty() && ExternalLaunch.isWanted()) {
            return ExternalLaunch.run(jvmOptions, links.environment(), arguments);
        }
        return launch(layout, arguments);
    }

    /** Returns the flags of a mixin that the user gave, for another command to read. */
    private List<String> given(String mixin) {
        List<String> words = new ArrayList<>();
        for (OptionSpec option : spec.mixins().getOrDefault(mixin, spec).options()) {
            for (String value : option.originalStringValues()) {
                words.add(option.arity().max() == 0 ? option.longestName() : option.longestName() + "=" + value);
            }
        }
        return words;
    }

    private int launch(List<String> layout, List<String> arguments) throws IOException, InterruptedException {
        boolean byDefault = ranks == null && topology.ranksPerNode == null && topology.nodeCount() == 1;
        List<Integer> counts = byDefault ? List.of(2) : ranks == null ? List.of() : List.of(ranks);
        counts.forEach(count -> TopologyOptions.requirePositive("-n", count));
        Topology nodes = topology.check(counts);
        options.checkFor(nodes.worldSize(), nodes.nodeRank() == 0);

        List<String> words = new ArrayList<>(layout);
        counts.forEach(count -> words.add("-n=" + count));
        words.addAll(given("links"));
        jvmOptions.forEach(option -> words.add("-J" + option));
        words.addAll(List.of("-cp", BenchRank.classPath().toString(), BenchRank.class.getName()));
        words.addAll(arguments);
        RunCommand run = new RunCommand();
        new CommandLine(run).setStopAtPositional(true).setExpandAtFiles(false).parseArgs(words.toArray(String[]::new));
        try (var _ = RankZeroOutput.install()) {
            return run.call();
        }
    }
}
