package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Operands;

/**
 * Each part crosses to each host once. A rank sends its part to the others on its own host and to one relay on every other
 * host; in a second round the relays pass the parts on within their hosts.
 */
final class AllGather extends Exchange {
    AllGather(Algorithms shared, Call call, Operands operands, Parts sends, Parts receives, boolean blocking) {
        super(shared, call, operands, sends, receives, blocking);
    }

    @Override
    boolean move(Opening opened, int number) {
        if (opened.allHaveAttachments()) {
            return false;
        }
        if (number == 0) {
            sendToRelays(opened);
        } else {
            relay(opened);
        }
        return number == 0 && shared.hosts().ranks.length > 1;
    }

    /** Returns the rank from which another gets a part, or that rank itself if it is the relay. */
    private int supplier(int src, int dst) {
        Hosts hosts = shared.hosts();
        int[] local = hosts.ranks[hosts.hostOf[dst]];
        return hosts.hostOf[src] == hosts.hostOf[dst] ? dst : local[src % local.length];
    }

    private void sendToRelays(Opening opened) {
        for (int step = 1; step < size(); step++) {
            int src = Math.floorMod(rank() - step, size());
            if (travels(opened, src) && supplier(src, rank()) == rank()) {
                rounds.receive(src, output(), receives.offsets[src], receives.bytes[src]);
            }
            int dst = (rank() + step) % size();
            if (travels(opened, rank()) && supplier(rank(), dst) == dst) {
                rounds.send(dst, input(), 0, sends.bytes[dst]);
            }
        }
    }

    private void relay(Opening opened) {
        Hosts hosts = shared.hosts();
        for (int src = 0; src < size(); src++) {
            if (!travels(opened, src) || hosts.hostOf[src] == hosts.hostOf[rank()]) {
                continue;
            }
            int relay = supplier(src, rank());
            if (relay != rank()) {
                rounds.receive(relay, output(), receives.offsets[src], receives.bytes[src]);
                continue;
            }
            for (int dst : hosts.ranks[hosts.hostOf[rank()]]) {
                if (dst != rank()) {
                    rounds.send(dst, output(), receives.offsets[src], receives.bytes[src]);
                }
            }
        }
    }
}
