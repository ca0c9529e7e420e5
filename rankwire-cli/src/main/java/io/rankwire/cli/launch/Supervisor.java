package io.rankwire.cli.launch;

import io.rankwire.cli.launch.job.Recovery;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.outcome.Outcome;
import io.rankwire.cli.launch.outcome.RankFailure;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.cli.launch.process.RankProcess;
import io.rankwire.cli.launch.rendezvous.Roster;
import io.rankwire.cli.rank.CrashReport;
import io.rankwire.internal.os.ProcessId;
import io.rankwire.internal.store.Deadline;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/**
 * Keeps an attempt alive through the failures of single ranks: it replaces them, or lets the others go on without them.
 * What it cannot make up for goes to the attempt's outcome. Main thread only.
 */
final class Supervisor {
    private final Recovery recovery;
    private final Ranks ranks;
    private final Roster roster;
    private final SignalRelay signals;
    private final Outcome outcome;

    /** The ranks that have thrown. Each is dealt with once its process has ended, so that no rank ever runs twice. */
    private final Map<Integer, CrashReport> crashes = new LinkedHashMap<>();

    /** For each rank that is stopped, what is left of the heartbeat timeout. */
    private final Map<RankProcess, Deadline> frozen = new HashMap<>();

    private boolean ending;

    Supervisor(Recovery recovery, Ranks ranks, Roster roster, SignalRelay signals, Outcome outcome) {
        this.recovery = recovery;
        this.ranks = ranks;
        this.roster = roster;
        this.signals = signals;
        this.outcome = outcome;
    }

    void handle(Event event) throws IOException, InterruptedException {
        switch (event) {
            case Event.Crashed(CrashReport crash) -> onCrash(crash);
            case Event.Exited(int rank, int exitCode) -> onExit(rank, exitCode);
            case Event.GivenUp(int rank, long pid) -> onGivenUp(rank, pid);
            case Event.Ending _ -> ending = true;
            default -> outcome.add(event);
        }
        if (!outcome.succeeded()) {
            crashes.values().forEach(crash -> outcome.add(new Event.Crashed(crash)));
        }
    }

    /**
     * Survivors that shrink tell nobody of a frozen rank, and the launcher would wait for it for ever. Until some rank
     * has ended, though, the user may just have stopped them all. Call this several times a second.
     */
    void killFrozenRanks() {
        if (!ending) {
            return;
        }
        frozen.keySet().retainAll(ranks.running().values());
        ranks.running().forEach((rank, process) -> {
            List<ProcessHandle> family = process.family();
            if (family.stream().allMatch(member -> ProcessId.state(member.pid()) == ProcessId.State.OTHER)) {
                frozen.remove(process);
            } else if (frozen.computeIfAbsent(process, _ -> Deadline.after(recovery.heartbeatTimeout()))
                    .hasPassed()) {
                frozen.remove(process);
                family.forEach(ProcessHandle::destroyForcibly);
                Console.say("killed rank " + rank + ", as it has been stopped for longer than the heartbeat timeout");
            }
        });
    }

    private void onCrash(CrashReport crash) {
        RankProcess process = ranks.running().get(crash.rank());
        if (process != null) {
            crashes.put(crash.rank(), crash);
            process.stopAfter(Attempt.GRACE);
        }
    }

    private void onGivenUp(int rank, long pid) {
        RankProcess process = ranks.running().get(rank);
        List<ProcessHandle> family = process == null ? List.of() : process.family();
        if (!crashes.containsKey(rank) && family.stream().anyMatch(member -> member.pid() == pid)) {
            family.forEach(ProcessHandle::destroyForcibly);
            Console.say("killed rank " + rank + " (process " + pid + "), as the others have given it up");
        }
    }

    private void onExit(int rank, int exitCode) throws IOException, InterruptedException {
        CrashReport crash = crashes.remove(rank);
        if (crash == null && exitCode == 0) {
            roster.markEnded(rank);
            return;
        }
        boolean stopped = RankFailure.meansStopped(exitCode);
        RankFailure failure = new RankFailure(rank, crash != null && stopped ? null : exitCode, crash, false);
        if (signals.isEndingJob(exitCode) || !recover(failure)) {
            if (crash != null) {
                outcome.add(new Event.Crashed(crash));
            }
            outcome.add(new Event.Exited(rank, failure.jobExitCode()));
        }
    }

    private boolean recover(RankFailure failure) throws IOException, InterruptedException {
        int rank = failure.rank();
        OptionalInt replacement = roster.takeReplacement(rank);
        if (replacement.isPresent()) {
            report(failure, "replacing rank " + rank, replacement.getAsInt(), recovery.maxReplacements());
            ranks.start(rank);
            return true;
        }
        OptionalInt loss = roster.takeLosses(1);
        if (loss.isPresent()) {
            roster.markEnded(rank);
            report(failure, "going on without rank " + rank, loss.getAsInt(), recovery.maxLosses());
        }
        return loss.isPresent();
    }

    private void report(RankFailure failure, String action, int count, int limit) throws InterruptedException {
        ranks.killOrphans(failure.rank());
        ranks.output(failure.rank()).drain();
        ranks.output(failure.rank()).log(failure.describe());
        Console.say(failure.describe());
        Console.say(action + " (" + count + " of " + limit + ")");
    }
}
