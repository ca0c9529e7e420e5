package io.rankwire.cli.bench;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.launch.program.JvmCommand;
import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.config.Settings;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * One rank of a benchmark that another launcher started. It gets a JVM of its own with the flags that {@code rankwire
 * run} gives, as the command's JVM is tuned to start fast and would never compile well.
 */
public final class ExternalLaunch {
    private static final long STOP_SECONDS = 10;

    private ExternalLaunch() {}

    /** Returns whether the environment makes this process one of several ranks. A shell from {@code srun} is not. */
    public static boolean isWanted() {
        try {
            return new Launch(new Settings(Map.of(), System.getenv())).worldSize() > 1;
        } catch (IllegalArgumentException e) {
            throw new BenchException(String.valueOf(e.getMessage()), e);
        }
    }

    /** Returns the rank's exit code. */
    public static int run(List<String> jvmOptions, Map<String, String> environment, List<String> arguments)
            throws IOException, InterruptedException {
        List<String> command =
                JvmCommand.of(jvmOptions, ClassPath.library().then(BenchRank.classPath()), BenchRank.class);
        command.addAll(arguments);

        ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
        builder.environment().putAll(environment);
        Process rank = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(rank)));
        return rank.waitFor();
    }

    /** The other launcher takes this process's end for the rank's, which has its results still to write. */
    private static void stop(Process rank) {
        rank.destroy();
        rank.onExit().completeOnTimeout(rank, STOP_SECONDS, TimeUnit.SECONDS).join();
    }
}
