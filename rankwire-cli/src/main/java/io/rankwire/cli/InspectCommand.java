package io.rankwire.cli;

import io.rankwire.cli.inspect.InspectException;
import io.rankwire.cli.inspect.JobChoice;
import io.rankwire.cli.inspect.JobQuery;
import io.rankwire.cli.inspect.JsonView;
import io.rankwire.cli.inspect.RankView;
import io.rankwire.cli.inspect.TextView;
import io.rankwire.cli.launch.job.LaunchException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Checks the flags of {@code rankwire inspect}, queries the job that they choose, and prints it. */
@Command(name = "inspect", description = "Show what each rank of a running job is doing.", sortOptions = false)
final class InspectCommand implements Callable<Integer> {
    private static final double MAX_TIMEOUT_SECONDS = 3600;

    @Option(names = "--pid", paramLabel = "PID", description = "Choose the job by its launcher or one of its ranks.")
    @Nullable
    Long pid;

    @Option(names = "--address", paramLabel = "HOST:PORT", description = "Choose the job by where a rank listens.")
    @Nullable
    String address;

    @Option(names = "--rank", paramLabel = "R", description = "Show only this rank, in full.")
    @Nullable
    Integer rank;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "How long a rank may take to answer before it counts as frozen (default 1.5).")
    double timeoutSeconds = 1.5;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (pid != null && address != null) {
            throw new LaunchException("--pid and --address both choose the job; give only one");
        }
        if (!(timeoutSeconds >= 0.001 && timeoutSeconds <= MAX_TIMEOUT_SECONDS)) {
            throw new LaunchException("--timeout " + timeoutSeconds + " is out of range; use 0.001 to 3600 seconds");
        }
        List<RankView> ranks;
        try {
            JobChoice job = address != null ? JobChoice.at(parse(address)) : JobChoice.local(pid);
            ranks = JobQuery.run(job, Duration.ofMillis(Math.round(timeoutSeconds * 1000)));
        } catch (InspectException e) {
            System.err.println("rankwire: " + e.getMessage());
            return 1;
        }
        if (rank != null && (rank < 0 || rank >= ranks.size())) {
            throw new LaunchException("--rank " + rank + " is out of range; the job has 0 to " + (ranks.size() - 1));
        }
        List<RankView> shown = rank == null ? ranks : List.of(ranks.get(rank));
        System.out.print(json ? JsonView.of(ranks.size(), shown) : TextView.of(ranks, shown));
        return 0;
    }

    private static InetSocketAddress parse(String text) {
        Matcher parts = Pattern.compile("(\\[.+]|[^:]+):([0-9]{1,5})").matcher(text);
        int port = parts.matches() ? Integer.parseInt(parts.group(2)) : 0;
        if (port < 1 || port > 65_535) {
            throw new LaunchException("--address " + text + " is not HOST:PORT, as in node7:40123 or [::1]:40123");
        }
        InetSocketAddress parsed = new InetSocketAddress(parts.group(1), port);
        if (parsed.isUnresolved()) {
            throw new LaunchException("--address " + text + " names an unknown host");
        }
        return parsed;
    }
}
