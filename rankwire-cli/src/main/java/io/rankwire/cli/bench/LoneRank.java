package io.rankwire.cli.bench;

import io.rankwire.cli.launch.ClassPath;
import io.rankwire.cli.launch.CompilerHints;
import io.rankwire.cli.launch.MemoryTuning;
import io.rankwire.cli.launch.RankCommand;
import io.rankwire.internal.bootstrap.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One rank of a benchmark that another launcher started. It gets a JVM of its own with the flags that {@code rankwire
 * run} gives, as the command's JVM is tuned to start fast and would never compile well.
 */
public final class LoneRank {
    /** How torchrun, Open MPI and MPICH tell the number of ranks on this host. */
    private static final List<String> LOCAL_SIZES =
            List.of("LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS");

    private LoneRank() {}

    /** Returns whether the environment makes this process one of several ranks. A shell from {@code srun} is not. */
    public static boolean isWanted() {
        try {
            return new Settings(Map.of(), System.getenv()).worldSize() > 1;
        } catch (IllegalArgumentException e) {
            throw new BenchException(String.valueOf(e.getMessage()), e);
        }
    }

    /** Returns the rank's exit code. */
    public static int run(List<String> jvmOptions, Map<String, String> environment, List<String> arguments)
            throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory("rankwire-");
        folder.toFile().deleteOnExit();
        List<String> command = new ArrayList<>(
                RankCommand.java(CompilerHints.install(folder), jvmOptions, environment, ranksOnHost()));
        try (Stream<Path> files = Files.list(folder)) {
            files.forEach(file -> file.toFile().deleteOnExit());
        }
        command.addAll(jvmOptions);
        command.addAll(
                List.of("-cp", ClassPath.library().then(BenchRank.classPath()).toString(), BenchRank.class.getName()));
        command.addAll(arguments);

        ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
        builder.environment().putAll(environment);
        MemoryTuning.tuneCopies(builder.environment());
        Process rank = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(rank::destroy));
        return rank.waitFor();
    }

    private static int ranksOnHost() {
        return LOCAL_SIZES.stream()
                .map(name -> System.getenv().getOrDefault(name, "").strip())
                .filter(text -> text.matches("[1-9][0-9]{0,5}"))
                .mapToInt(Integer::parseInt)
                .findFirst()
                .orElse(1);
    }
}
