package io.rankwire.cli.launch;

import static java.util.Objects.requireNonNull;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.output.RankOutput;
import io.rankwire.cli.launch.process.RankProcess;
import io.rankwire.cli.launch.process.Reaper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** This node's ranks in one attempt: the processes that are running, and the output of all. Main thread only. */
final class Ranks implements AutoCloseable {
    private final Job job;
    private final RankCommand command;
    private final Reaper reaper;
    private final int restarts;
    private final Consumer<Event> events;
    private final Path crashSocket;
    private final CrashListener crashListener;
    private final Map<Integer, RankProcess> running = new TreeMap<>();
    private final Map<Integer, RankOutput> outputs = new TreeMap<>();

    Ranks(Job job, RankCommand command, Reaper reaper, int restarts, Consumer<Event> events) {
        this.job = job;
        this.command = command;
        this.reaper = reaper;
        this.restarts = restarts;
        this.events = events;
        this.crashSocket = reaper.folder().resolve(restarts + ".sock");
        this.crashListener = new CrashListener(crashSocket, job.topology().ranksPerNode(), events);
    }

    /** Starts a rank, or its replacement, which carries on the same log. */
    void start(int rank) throws IOException {
        boolean shown = job.shownLocalRanks().isEmpty()
                || job.shownLocalRanks().contains(job.topology().localRank(rank));
        RankOutput output = outputs.computeIfAbsent(rank, _ -> new RankOutput(rank, shown, job.logDir(), restarts));
        running.put(rank, new RankProcess(rank, command.forRank(rank, crashSocket), output, reaper, events));
    }

    /** Returns those whose exit has not been handled, by rank. */
    Map<Integer, RankProcess> running() {
        return running;
    }

    /** Returns the running ranks' processes, and all that any rank has started. */
    List<ProcessHandle> families() {
        return Stream.concat(
                        running.values().stream().map(RankProcess::family).flatMap(Collection::stream),
                        reaper.marked(outputs.keySet()).stream())
                .distinct()
                .toList();
    }

    /** Kills what a rank that has ended has left running. */
    void killOrphans(int rank) {
        reaper.marked(Set.of(rank)).forEach(ProcessHandle::destroyForcibly);
    }

    RankOutput output(int rank) {
        return requireNonNull(outputs.get(rank));
    }

    /** Waits for the last output. Call once all processes have ended. */
    void drain() throws InterruptedException {
        for (RankOutput output : outputs.values()) {
            output.drain();
        }
    }

    @Override
    public void close() throws IOException {
        crashListener.close();
        for (RankOutput output : outputs.values()) {
            output.closeLog();
        }
    }
}
