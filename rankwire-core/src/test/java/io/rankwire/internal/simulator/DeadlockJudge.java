package io.rankwire.internal.simulator;

import io.rankwire.internal.p2p.Receive;
import java.util.HashSet;
import java.util.Set;

/**
 * The model of deadlocks. A verdict is allowed only for waits that were deadlocked at some moment, and is due within 3 s
 * for those that plainly are. The two differ only where the contract leaves room: a collective may be waiting for any of
 * its members, and messages that compete for the last of a budget may win it in any order.
 */
final class DeadlockJudge {
    private static final long DUE_NANOS = 3_000_000_000L;

    private final Simulation sim;
    private final Set<String> reports = new HashSet<>();

    DeadlockJudge(Simulation sim) {
        this.sim = sim;
    }

    /** Marks the waits that may get a verdict. The mark stays, as the verdict may be slower than a death or a timeout. */
    void markDeadlocked() {
        int set = closedSet(false);
        for (SimRank rank : sim.ranks) {
            if ((set >> rank.rank & 1) != 0) {
                rank.threads.forEach(thread -> thread.deadlocked = true);
            }
        }
    }

    void checkOverdue() {
        int set = sim.isLagging() ? 0 : closedSet(true);
        for (SimRank rank : sim.ranks) {
            if ((set >> rank.rank & 1) == 0) {
                rank.freeNanos = sim.now;
            }
            rank.require(sim.now - rank.freeNanos <= DUE_NANOS, "is deadlocked and has not been told within 3 s");
        }
    }

    void onVerdict(SimRank rank, SimThread thread, String report) {
        sim.saw("deadlock");
        rank.require(thread.deadlocked, "was told of a deadlock that the model does not have:\n" + report);
        rank.require(names(report, rank), "is missing from its own report:\n" + report);
        if (reports.add(report) && reports.size() == 1) {
            for (SimRank other : sim.ranks) {
                if (names(report, other)) {
                    other.threads.forEach(each -> each.owedVerdict = each.deadlocked && !outsiderMayEnd(each, report));
                }
            }
        }
    }

    /** Ranks outside the report pass no verdict on, so one may break a collective before the verdict has arrived. */
    private boolean outsiderMayEnd(SimThread thread, String report) {
        return thread.awaited.stream()
                .filter(call -> call.step.isCollective())
                .flatMap(call -> sim.script.groups().get(call.step.group()).stream())
                .anyMatch(member -> !names(report, sim.ranks[member]));
    }

    private static boolean names(String report, SimRank rank) {
        return report.contains("\n  rank " + rank.rank + "  ");
    }

    /** Checks a wait that a report names, and that has ended without a verdict. */
    void onSpared(SimRank rank) {
        rank.require(sim.disturbed || reports.size() > 1, "did not get the verdict that the others got");
    }

    private int closedSet(boolean plainly) {
        int set = 0;
        for (SimRank rank : sim.ranks) {
            set |= rank.isStuck() && !(plainly && rank.isStopped()) ? 1 << rank.rank : 0;
        }
        for (int before = 0; set != before; ) {
            before = set;
            for (SimRank rank : sim.ranks) {
                if ((set >> rank.rank & 1) != 0 && !waitsOnlyOn(rank, set, plainly)) {
                    set &= ~(1 << rank.rank);
                }
            }
        }
        return set;
    }

    private boolean waitsOnlyOn(SimRank rank, int set, boolean plainly) {
        for (SimThread thread : rank.threads) {
            for (Call call : thread.awaited) {
                if (call.ended || !needs(call, set, plainly)) {
                    return false;
                }
            }
        }
        // A collective that nobody waits for goes on by itself, so its messages may be in flight.
        return !plainly || rank.pending.stream().allMatch(call -> !call.step.isCollective() || needs(call, set, true));
    }

    /** Returns whether a call cannot end unless a rank of the set acts. */
    private boolean needs(Call call, int set, boolean plainly) {
        int group = call.step.group();
        int peer = call.step.peer();
        Mailbox own = sim.ranks[call.rank].mailbox;
        if (call.step.isCollective()) {
            CollectiveJudge judge = sim.collectives[group];
            // The news that it has failed on a member comes from whoever broke it, who may be held up.
            int silent = judge.absent(call) | (sim.delays > 0 ? judge.failed(call) : 0);
            return plainly ? (own.remaining(group) & ~set) == 0 : (silent & set) != 0;
        }
        if (call.step.kind() == Step.Kind.SEND) {
            Mailbox mailbox = sim.ranks[peer].mailbox;
            long demand = plainly ? mailbox.heldBytes(true) + call.cost() : mailbox.heldBytes(false);
            return (set >> peer & 1) != 0
                    && mailbox.holds(call)
                    && !call.delivered
                    && demand > sim.script.budgetBytes();
        }
        int senders = peer == Receive.ANY ? own.remaining(group) : 1 << peer;
        return (senders & ~set) == 0 && own.isUnmatched(call) && !own.isAnswerComing(call) && !own.isHopeless(call);
    }
}
