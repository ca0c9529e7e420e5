package io.rankwire.cli.launch.job;

import java.time.Duration;

/**
 * What the launchers may do about a failed rank, in this order. Each limit counts for all nodes together.
 *
 * @param maxReplacements how often a rank is started again alone
 * @param maxLosses how many ranks an attempt may go on without
 * @param maxRestarts how often all ranks are started again
 * @param heartbeatTimeout how long a frozen rank or a silent launcher is waited for
 */
public record Recovery(int maxReplacements, int maxLosses, int maxRestarts, Duration heartbeatTimeout) {
    /** Returns whether the other ranks may outlive one that fails. */
    public boolean sparesSurvivors() {
        return maxReplacements > 0 || maxLosses > 0;
    }

    /** Returns the flags that ask for this, each after a space. */
    public String flags() {
        return flag("replacements", maxReplacements) + flag("losses", maxLosses) + flag("restarts", maxRestarts);
    }

    private static String flag(String name, int limit) {
        return limit == 0 ? "" : " --max-" + name + " " + limit;
    }
}
