package io.rankwire.cli.launch.outcome;

import io.rankwire.cli.rank.CrashReport;

/** Something that the launcher's main thread has to act on. Other threads only queue these. */
public sealed interface Event {
    /** A rank's main method threw. Its process may live on. */
    record Crashed(CrashReport report) implements Event {}

    /** A rank's process ended. */
    record Exited(int rank, int exitCode) implements Event {}

    /** The launcher of another node gave up. */
    record NodeFailed(String description) implements Event {}

    /** The launcher got SIGINT, SIGTERM or SIGHUP. */
    record Interrupted() implements Event {}
}
