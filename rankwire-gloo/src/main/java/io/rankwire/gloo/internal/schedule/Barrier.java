package io.rankwire.gloo.internal.schedule;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Call;

/** A dissemination barrier: an empty message to the rank 1, 2, 4 and so on ahead, a round each. */
final class Barrier extends Schedule {
    private int distance = 1;

    Barrier(GlooSchedules shared, boolean blocking) {
        super(shared, Call.BARRIER, Operands.NONE, blocking);
    }

    @Override
    boolean run() {
        if (!isMixed()) {
            // The agreement has heard from every rank.
            return false;
        }
        if (distance < size()) {
            send(neighbour(distance), input(), 0, 0);
            receive(neighbour(-distance), output(), 0, 0);
        }
        distance *= 2;
        return distance < size();
    }
}
