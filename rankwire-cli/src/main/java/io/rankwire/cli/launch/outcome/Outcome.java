package io.rankwire.cli.launch.outcome;

import static java.util.Objects.requireNonNull;

import io.rankwire.cli.rank.CrashReport;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What went wrong in one attempt, in the order seen, and which of it is the first cause. Main thread only. */
public final class Outcome {
    private final Map<Integer, RankFailure> failures = new LinkedHashMap<>();
    private @Nullable String nodeFailure;
    private Event.@Nullable Interrupted interruption;
    private boolean stopping;

    public void add(Event event) {
        switch (event) {
            case Event.Crashed(CrashReport crash) -> {
                boolean secondary = crash.secondary() || stopping || nodeFailure != null;
                failures.put(crash.rank(), new RankFailure(crash.rank(), null, crash, secondary));
            }
            case Event.Exited(int rank, int exitCode) -> addExit(rank, exitCode);
            case Event.NodeFailed(String description) -> nodeFailure = description;
            case Event.GivenUp _, Event.Ending _, Event.Warned _, Event.InterruptedAgain _ -> {}
            case Event.Interrupted signal -> {
                interruption = interruption == null ? signal : interruption;
                stopping = true;
                // Ctrl-C reaches the ranks too, and some may have ended of it already.
                failures.values().removeIf(failure -> failure.crash() == null && isOurDoing(failure.jobExitCode()));
            }
        }
    }

    private void addExit(int rank, int exitCode) {
        if (exitCode == 0 || (stopping && isOurDoing(exitCode))) {
            return;
        }
        RankFailure crashed = failures.get(rank);
        failures.put(
                rank,
                crashed == null
                        ? new RankFailure(rank, exitCode, null, nodeFailure != null)
                        : new RankFailure(rank, exitCode, crashed.crash(), crashed.secondary()));
    }

    private boolean isOurDoing(int exitCode) {
        return RankFailure.meansStopped(exitCode) || (interruption != null && exitCode == interruption.exitCode());
    }

    /** Notes that the launcher is about to signal the ranks, so that their deaths are not taken for failures. */
    public void beginStopping() {
        stopping = true;
    }

    public boolean succeeded() {
        return failures.isEmpty() && nodeFailure == null && !interrupted();
    }

    public boolean interrupted() {
        return interruption != null;
    }

    /** Returns the first signal that was to end the job. */
    public Event.@Nullable Interrupted interruption() {
        return interruption;
    }

    public Collection<RankFailure> failures() {
        return failures.values();
    }

    /** Returns the first failure on this node that no other explains. */
    public @Nullable RankFailure ownFault() {
        return failures.values().stream()
                .filter(failure -> !failure.secondary())
                .findFirst()
                .orElse(null);
    }

    /** Returns the rank to blame; null if none failed, or another node or an interrupt explains those that did. */
    public @Nullable RankFailure firstCause() {
        RankFailure own = ownFault();
        if (own != null || nodeFailure != null || interrupted()) {
            return own;
        }
        return failures.values().stream().findFirst().orElse(null);
    }

    /** Says why an attempt that did not succeed ended. */
    public String describe() {
        RankFailure cause = firstCause();
        if (cause != null) {
            return cause.describe();
        }
        if (nodeFailure != null) {
            return nodeFailure;
        }
        return "interrupted, as " + requireNonNull(interruption).description() + "; all ranks have ended";
    }

    public int exitCode() {
        RankFailure cause = firstCause();
        if (cause != null) {
            return cause.jobExitCode();
        }
        return succeeded() ? 0 : interruption != null ? interruption.exitCode() : 1;
    }
}
