package io.rankwire.internal.simulator;

import java.util.List;

/**
 * What the ranks of one simulation do, and what is done to them.
 *
 * @param groups the world ranks of each group's members; the first group is the world
 * @param programs the steps of each thread of each rank
 * @param lags how many times a link may hold its frames back for about a second
 */
record Script(
        long budgetBytes, List<List<Integer>> groups, List<List<List<Step>>> programs, List<Fault> faults, int lags) {
    /** Strikes a rank once the simulation has seen this many events. */
    record Fault(Kind kind, int rank, int events) {
        enum Kind {
            KILL,
            /** Too short for anybody to give the rank up. */
            PAUSE,
            /** Just longer than the heartbeat timeout. */
            FREEZE
        }
    }

    int ranks() {
        return programs.size();
    }

    /** Returns a bit for each member's world rank. */
    int members(int group) {
        int mask = 0;
        for (int member : groups.get(group)) {
            mask |= 1 << member;
        }
        return mask;
    }
}
