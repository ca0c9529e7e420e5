package io.rankwire.gloo.internal.schedule;

import io.rankwire.gloo.internal.wire.Slots;
import io.rankwire.internal.engine.Operands;

/** A dissemination barrier: an empty message to the rank 1, 2, 4 and so on ahead, a round each. */
final class Barrier extends Schedule {
    private static final Call CALL = new Call("barrier", Slots.BARRIER, null, 0, null, NO_ROOT);

    private int distance = 1;

    Barrier(GlooSchedules shared, boolean blocking) {
        super(shared, CALL, Operands.NONE, blocking);
    }

    @Override
    protected boolean nextRound() {
        if (distance < size()) {
            send(neighbour(distance), input(), 0, 0);
            rounds.receive(neighbour(-distance), output(), 0, 0);
        }
        distance *= 2;
        return distance < size();
    }
}
