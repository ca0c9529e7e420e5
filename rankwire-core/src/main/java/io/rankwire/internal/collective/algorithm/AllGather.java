package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Parts;

/**
 * Each part crosses to each host once. A rank sends its part to the others on its own host and to one relay on every other
 * host; in a second round the relays pass the parts on within their hosts.
 */
final class AllGather extends Exchange {
    AllGather(Algorithms shared, Call call, Operands operands, Parts sends, Parts receives, boolean blocking) {
        super(shared, call, operands, sends, receives, blocking);
    }

    @Override
    boolean move(Agreement agreed, int number) {
        if (agreed.allHaveAttachments()) {
            return false;
        }
        if (number == 0) {
            sendToRelays(agreed);
        } else {
            relay(agreed);
        }
        return number == 0 && shared.hosts().ranks.length > 1;
    }

    /** Returns the rank from which another gets a part, or that rank itself if it is the relay. */
    private int supplier(int src, int dst) {
        Hosts hosts = shared.hosts();
        int[] local = hosts.ranks[hosts.hostOf[dst]];
        return hosts.hostOf[src] == hosts.hostOf[dst] ? dst : local[src % local.length];
    }

    private void sendToRelays(Agreement agreed) {
        for (int step = 1; step < size(); step++) {
            int src = Math.floorMod(rank() - step, size());
            if (travels(agreed, src) && supplier(src, rank()) == rank()) {
                rounds.receive(src, output(), receives.offsets[src], receives.bytes[src]);
            }
            int dst = (rank() + step) % size();
            if (travels(agreed, rank()) && supplier(rank(), dst) == dst) {
                rounds.send(dst, input(), 0, sends.bytes[dst]);
            }
        }
    }

    private void relay(Agreement agreed) {
        Hosts hosts = shared.hosts();
        for (int src = 0; src < size(); src++) {
            if (!travels(agreed, src) || hosts.hostOf[src] == hosts.hostOf[rank()]) {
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
