package io.rankwire.cli.launch.outcome;

import io.rankwire.cli.rank.CrashReport;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How one rank failed.
 *
 * @param exitCode null if the rank threw and did not then end by itself
 * @param crash null unless its main method threw
 * @param secondary whether this follows from something else that went wrong
 */
public record RankFailure(
        int rank, @Nullable Integer exitCode, @Nullable CrashReport crash, boolean secondary) {
    /** Java, like a shell, gives a death by signal as this plus the signal's number. */
    public static final int SIGNAL_BASE = 128;

    /** The signals whose numbers are the same on Linux and macOS. */
    private static final Map<Integer, String> SIGNALS = Map.of(
            1, "SIGHUP", 2, "SIGINT", 3, "SIGQUIT", 4, "SIGILL", 6, "SIGABRT", 8, "SIGFPE", 9, "SIGKILL", 11, "SIGSEGV",
            13, "SIGPIPE", 15, "SIGTERM");

    private static final int HIGHEST_SIGNAL = 31;

    /** Whether the exit code is what stopping a JVM gives: SIGHUP, SIGINT, SIGKILL or SIGTERM. */
    public static boolean meansStopped(int exitCode) {
        return switch (exitCode - SIGNAL_BASE) {
            case 1, 2, 9, 15 -> true;
            default -> false;
        };
    }

    /** Returns the launcher's exit code if this is the first cause. */
    public int jobExitCode() {
        return exitCode == null || exitCode == 0 ? 1 : exitCode;
    }

    /** Returns a line such as "rank 2 failed with exit code 3". */
    String summary() {
        int code = jobExitCode();
        int signal = code - SIGNAL_BASE;
        if (crash == null && signal >= 1 && signal <= HIGHEST_SIGNAL) {
            String name = SIGNALS.getOrDefault(signal, "signal " + signal);
            return "rank " + rank + " was killed by " + name + " (exit code " + code + ")";
        }
        return "rank " + rank + " failed with exit code " + code;
    }

    /** Returns the summary, and under it the stack trace if there is one. */
    public String describe() {
        return crash == null ? summary() : summary() + ":\n" + crash.trace().stripTrailing();
    }

    /** Like {@link #describe}, but does not repeat the stack trace of the first cause. */
    public String describeBeside(RankFailure cause) {
        if (crash != null && cause.crash != null && crash.trace().equals(cause.crash.trace())) {
            return summary() + ": the same " + crash.type() + " as on rank " + cause.rank;
        }
        return describe();
    }
}
