package io.rankwire.gloo.internal.schedule;

import io.rankwire.gloo.internal.wire.Slots;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Parts;

/** {@code gather}, {@code scatter} and {@code allToAll}: each part is one message, even if it is empty, all in one round. */
final class Exchange extends Schedule {
    private final Parts sends;
    private final Parts receives;
    private final boolean inPlace;

    Exchange(GlooSchedules shared, Call call, Operands operands, Parts sends, Parts receives, boolean blocking) {
        super(shared, call, operands, blocking);
        this.sends = sends;
        this.receives = receives;
        this.inPlace = operands.isInPlace();
    }

    private boolean travels(int src, int dst) {
        return switch (slotKind) {
            case Slots.GATHER -> dst == call.root();
            case Slots.SCATTER -> src == call.root();
            default -> true;
        };
    }

    @Override
    boolean run() {
        int own = rank();
        for (int step = 1; step < size(); step++) {
            int src = neighbour(-step);
            if (travels(src, own)) {
                receive(src, output(), receives.offsets[src], receives.bytes[src]);
            }
            int dst = neighbour(step);
            if (travels(own, dst)) {
                send(dst, input(), sends.offsets[dst], sends.bytes[dst]);
            }
        }
        if (travels(own, own) && !inPlace) {
            rounds.copy(input(), sends.offsets[own], output(), receives.offsets[own], receives.bytes[own]);
        }
        return false;
    }
}
