package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.protocol.Recipient;
import io.rankwire.internal.protocol.RendezvousReceive;
import io.rankwire.internal.protocol.TransferError;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A message that no receive has asked for yet. Its payload is here, on its way here, or still at the sender. */
final class Arrival implements Recipient {
    final Envelope envelope = new Envelope();

    // Its places in the UnexpectedQueue.
    MatchTable.@Nullable Entry<Arrival> entry;

    @Nullable
    Arrival older;

    @Nullable
    Arrival newer;

    long order;
    /** When the {@link Prefetcher} may fetch it. */
    long dueNanos;

    private final MessageEngine engine;
    // Exactly one of these is set.
    private @Nullable Block payload;
    private @Nullable RendezvousReceive offer;

    private long chargedBytes;
    private boolean spilled;

    Arrival(MessageEngine engine, Envelope envelope, Block payload) {
        this.engine = engine;
        this.envelope.set(envelope);
        this.payload = payload;
    }

    Arrival(MessageEngine engine, Envelope envelope, RendezvousReceive offer) {
        this.engine = engine;
        this.envelope.set(envelope);
        this.offer = offer;
        offer.setRecipient(this);
    }

    /** Returns its offer, unless the whole payload is here. */
    @Nullable
    RendezvousReceive offer() {
        return offer;
    }

    /** Counts its payload against the budget, if that has not been done. */
    void charge() {
        if (chargedBytes == 0 && !Contexts.isCollective(envelope.context())) {
            chargedBytes = Budget.cost(envelope.context(), envelope.bytes());
            spilled = payload != null && !payload.memory().isNative() && envelope.bytes() > Allocator.TINY_BYTES;
            engine.budget.charge(chargedBytes, spilled);
        }
    }

    void refund() {
        engine.budget.refund(chargedBytes, spilled);
        chargedBytes = 0;
        spilled = false;
    }

    /** Consumes the message, which has left the queue. */
    void deliverTo(Receive receive) {
        if (offer != null) {
            receive.take(envelope, offer);
        } else if (receive.match(envelope)) {
            receive.onBuffered(Objects.requireNonNull(payload));
        } else {
            discard();
        }
    }

    /** Drops a message that is not in the queue, and will never be received. */
    void discard() {
        if (offer != null) {
            offer.refuse(false);
        } else if (payload != null) {
            payload.free();
        }
    }

    @Override
    public void onBuffered(Block whole) {
        engine.prefetcher.forget(this);
        payload = whole;
        offer = null;
        charge();
    }

    @Override
    public void onReceived() {
        throw new IllegalStateException("an unexpected message has no buffer");
    }

    @Override
    public void onFailed(TransferError error, boolean wrote) {
        engine.unexpected.remove(this);
    }
}
