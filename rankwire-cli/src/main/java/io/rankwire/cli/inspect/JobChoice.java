package io.rankwire.cli.inspect;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.rankwire.internal.bootstrap.inspect.RankLabel;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.TokenFile;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.ProcessId;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The job to inspect, as far as it is known before any rank has been asked.
 *
 * @param labels its ranks on this machine
 * @param address where the user says that a rank listens, if no label does
 */
public record JobChoice(List<RankLabel> labels, @Nullable InetSocketAddress address) {
    /** Chooses the job of the rank that listens at an address. */
    public static JobChoice at(InetSocketAddress address) {
        return localJobs().stream()
                .filter(job -> job.stream()
                        .anyMatch(label -> address.equals(label.address()) && Processes.sharesNetwork(label.pid())))
                .map(job -> new JobChoice(job, null))
                .findFirst()
                .orElse(new JobChoice(List.of(), address));
    }

    /** Chooses this user's only job, or the only one with a rank in or under a process. */
    public static JobChoice local(@Nullable Long pid) throws InspectException {
        List<List<RankLabel>> jobs = localJobs().stream()
                .filter(job ->
                        pid == null || job.stream().anyMatch(label -> Processes.isOrDescendsFrom(label.pid(), pid)))
                .toList();
        String where = pid == null ? "on this machine" : "in or under process " + pid;
        if (jobs.isEmpty()) {
            throw new InspectException("no job of yours is running " + where + ". A job shows from Rankwire.init() on, "
                    + "if it has two or more processes; for one elsewhere, use --address HOST:PORT");
        }
        if (jobs.size() > 1) {
            throw new InspectException(jobs.size() + " jobs are running " + where
                    + "; choose one with --pid or --address\n" + list(jobs).stripTrailing());
        }
        return new JobChoice(jobs.getFirst(), null);
    }

    private static List<List<RankLabel>> localJobs() {
        List<RankLabel> labels = Processes.labels();
        Set<Long> succeeded = labels.stream().map(RankLabel::formerJob).collect(toSet());
        return List.copyOf(labels.stream()
                .filter(label -> !succeeded.contains(label.job()))
                .sorted(Comparator.comparingInt(RankLabel::rank).thenComparingLong(RankLabel::pid))
                .collect(groupingBy(label -> label.job() + "/" + label.worldSize(), LinkedHashMap::new, toList()))
                .values());
    }

    private static String list(List<List<RankLabel>> jobs) {
        Table table = new Table("PID", "ADDRESS", "SIZE", "HERE", "MEETS AT");
        for (List<RankLabel> job : jobs) {
            RankLabel first = job.getFirst();
            table.add(
                    first.pid(),
                    first.address() == null ? "-" : RankView.text(first.address()),
                    first.worldSize(),
                    Words.ranks(job.stream().map(RankLabel::rank).toList()),
                    first.initMethod());
        }
        return table.render("  ");
    }

    /** Returns the tokens to try in turn: the ranks' own, and then this process's. An empty one stands for none. */
    List<Optional<String>> tokens() {
        List<Optional<String>> tokens = Stream.concat(
                        labels.stream().map(label -> ProcessId.environment(label.pid())), Stream.of(System.getenv()))
                .flatMap(JobChoice::tokensOf)
                .distinct()
                .map(Optional::of)
                .toList();
        return tokens.isEmpty() ? List.of(Optional.empty()) : tokens;
    }

    private static Stream<String> tokensOf(Map<String, String> environment) {
        String given = JobToken.trim(environment.getOrDefault(Processes.TOKEN_VARIABLE, ""));
        return given.isEmpty()
                ? TokenFile.existing(environment).stream().flatMap(JobChoice::tokenIn)
                : Stream.of(given);
    }

    private static Stream<String> tokenIn(TokenFile file) {
        try {
            return Stream.of(file.read());
        } catch (Failure unfit) {
            System.err.println("rankwire: " + unfit.getMessage());
            return Stream.empty();
        }
    }
}
