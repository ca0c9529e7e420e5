package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.protocol.EagerProtocol;
import io.rankwire.internal.protocol.RendezvousReceive;
import io.rankwire.internal.protocol.Transfers;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;

/** The messages from one peer: gives each to a posted receive or to the {@link UnexpectedQueue}, and returns its credit. */
final class Inbox {
    private final MessageEngine engine;
    private final Channel channel;
    private final Transfers transfers;
    /** Credit that the peer has spent and not been given back. */
    private long owedBytes;

    long messagesReceived;
    long eagerBytes;

    Inbox(MessageEngine engine, Channel channel, Transfers transfers) {
        this.engine = engine;
        this.channel = channel;
        this.transfers = transfers;
    }

    @NotInlined
    void onEager(Envelope envelope, MemorySegment buffer, long offset) {
        messagesReceived++;
        eagerBytes += envelope.bytes();
        owedBytes += Budget.cost(envelope.context(), envelope.bytes());
        Receive receive = engine.posted.take(envelope);
        if (receive == null) {
            hold(envelope, buffer, offset);
        } else if (receive.match(envelope)) {
            receive.land(buffer, offset);
        }
        repay();
    }

    @NotInlined
    private void hold(Envelope envelope, MemorySegment buffer, long offset) {
        if (owedBytes > engine.budget.creditBytes()) {
            throw new ProtocolViolation("more than its credit allows");
        }
        engine.unexpected.add(new Arrival(engine, envelope, EagerProtocol.keep(buffer, offset, envelope.bytes())));
    }

    @NotInlined
    void onOffer(Envelope envelope, int protocol, long key) {
        messagesReceived++;
        RendezvousReceive offer = transfers.onOffer(envelope, protocol, key);
        Receive receive = engine.posted.take(envelope);
        if (receive == null) {
            engine.unexpected.add(new Arrival(engine, envelope, offer));
        } else {
            receive.take(envelope, offer);
        }
    }

    /** Returns spent credit in large portions, unless the budget is nearly full. */
    void repay() {
        if (owedBytes > engine.budget.creditBytes() / 4 && engine.budget.allowsCredit()) {
            channel.grantCredit(owedBytes);
            owedBytes = 0;
        }
    }
}
