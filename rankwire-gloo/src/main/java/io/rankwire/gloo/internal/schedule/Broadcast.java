package io.rankwire.gloo.internal.schedule;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Call;

/**
 * A binomial tree of whole tensors. Counting places from the root, a rank receives from the place that lacks its highest bit,
 * and sends to those that add a higher one.
 */
final class Broadcast extends Schedule {
    private final long bytes;
    private boolean received;

    Broadcast(GlooSchedules shared, Call call, long bytes, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking);
        this.bytes = bytes;
    }

    @Override
    boolean run() {
        int place = Math.floorMod(rank() - call.root(), size());
        int highest = Integer.highestOneBit(place);
        if (place > 0 && !received) {
            received = true;
            receive(neighbour(-highest), output(), 0, bytes);
            return place + 2 * highest < size();
        }
        for (int distance = Math.max(1, 2 * highest); place + distance < size(); distance *= 2) {
            send(neighbour(distance), place == 0 ? input() : output(), 0, bytes);
        }
        return false;
    }
}
