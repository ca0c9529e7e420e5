package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.protocol.RendezvousReceive;

/** A wish only to hear of a message, which stays in the {@link UnexpectedQueue}. */
public final class Probe extends Receive {
    public Probe(Communicator group, boolean blocking, int src, int tag) {
        super(group, blocking, group.id(), src, tag);
    }

    void answer(Envelope envelope) {
        match(envelope);
        end(null);
    }

    @Override
    void take(Arrival arrival) {
        answer(arrival.envelope);
    }

    @Override
    protected void fetch(RendezvousReceive offer) {
        throw new IllegalStateException("a probe takes no payload");
    }

    @Override
    public void onBuffered(Block payload) {
        throw new IllegalStateException("a probe takes no payload");
    }

    @Override
    protected String method() {
        return isBlocking() ? "probe" : "tryProbe";
    }
}
