package io.rankwire.cli.launch.outcome;

import io.rankwire.cli.rank.CrashReport;

/** Something that the launcher's main thread has to act on. Other threads only queue these. */
public sealed interface Event {
    /** A rank's main method threw. Its process may live on. */
    record Crashed(CrashReport report) implements Event {}

    /** A rank's process ended. */
    record Exited(int rank, int exitCode) implements Event {}

    /** The other ranks go on without this process, which may only be frozen. */
    record GivenUp(int rank, long pid) implements Event {}

    /** Some rank of the job, on any node, has ended for good. */
    record Ending() implements Event {}

    /** The launcher of another node gave up. */
    record NodeFailed(String description) implements Event {}

    /**
     * This launcher, or another node's, got a signal that ends the job.
     *
     * @param signal what the ranks are to get, such as {@code TERM}
     * @param exitCode that of a process which the signal ends
     * @param reachedRanks whether they have got it already, as from a terminal
     * @param description says who got which signal
     */
    record Interrupted(String signal, int exitCode, boolean reachedRanks, String description) implements Event {}

    /** The user pressed Ctrl-C while the job was ending. */
    record InterruptedAgain() implements Event {}

    /** The launcher got a signal that is meant for the ranks, and does not end the job. */
    record Warned(String signal) implements Event {}
}
