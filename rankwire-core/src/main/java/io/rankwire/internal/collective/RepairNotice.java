package io.rankwire.internal.collective;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Peer;
import io.rankwire.internal.progress.Completion;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Wait;
import java.util.BitSet;
import java.util.List;

/**
 * The news that a member has called {@code repair}. A rank that waits for that member would never notice the loss, as in a
 * pipeline whose far end has died. So such waits fail, until this rank has followed it.
 *
 * @param number that of the member's roll call among the group's shrinks
 * @param worldRank the member's
 */
record RepairNotice(Communicator group, long number, int worldRank, String reason) implements Runnable {
    /** Runs at every tick while it applies. A wait fails only once it sleeps, so the path of a message never looks here. */
    @Override
    public void run() {
        if (group.isClosed() || Collectives.of(group).shrinks >= number) {
            return;
        }
        ProgressEngine progress = group.engine.progress;
        for (Wait wait : List.copyOf(progress.waits.sleeping())) {
            if (wait.mayFail() && wait.awaited().stream().allMatch(this::needsMember)) {
                progress.waits.fail(wait, failure(wait));
            }
        }
        progress.after(0, this);
    }

    private boolean needsMember(Completion awaited) {
        BitSet blockers = new BitSet();
        return awaited instanceof Operation
                && !(awaited instanceof Collective collective && collective.survivesLosses())
                && !awaited.hasEnded()
                && awaited.addBlockers(blockers)
                && blockers.get(worldRank);
    }

    private Failure failure(Wait wait) {
        Communicator waitedIn = ((Operation) wait.awaited().getFirst()).group();
        Peer leaver = waitedIn.anyLeaver();
        return new Failure.PeerLost(
                waitedIn.rankOf(leaver != null ? leaver.rank : worldRank),
                group.who() + ": " + wait.describe() + " failed, because " + reason + "; call repair() here too");
    }
}
