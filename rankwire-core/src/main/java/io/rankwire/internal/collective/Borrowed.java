package io.rankwire.internal.collective;

import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Receive;
import io.rankwire.internal.protocol.RemoteView;
import io.rankwire.internal.protocol.RendezvousReceive;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A message that a collective only reads, of any size up to a limit. If it may, it reads one that lies in a peer's shared
 * heap in place, and that send ends at the release. Otherwise it has a private copy.
 */
public final class Borrowed extends Receive {
    private final long maxBytes;
    private final boolean mayBeInPlace;
    private @Nullable Block copy;
    private @Nullable RemoteView view;

    Borrowed(Communicator group, int src, int tag, long maxBytes, boolean mayBeInPlace) {
        super(group, false, Contexts.collectivesOf(group.id()), src, tag);
        this.maxBytes = maxBytes;
        this.mayBeInPlace = mayBeInPlace;
    }

    /** Returns whether it has come, which only a collective that survives losses has to ask. */
    public boolean wasDelivered() {
        return copy != null || view != null;
    }

    /** Returns the message, for use within one round. What is read from it counts only if {@link #hasStayed}. */
    public MemorySegment memory() {
        MemorySegment memory = copy != null ? copy.memory() : view != null ? view.memory() : null;
        if (memory == null) {
            throw new Rounds.Stalled();
        }
        return memory;
    }

    /** Returns whether the message has stayed where {@link #memory} last found it. If not, read it again. */
    public boolean hasStayed() {
        return view == null || view.hasStayed();
    }

    void giveBack() {
        if (copy != null) {
            copy.free();
            copy = null;
        }
        if (view != null) {
            view.release();
            view = null;
        }
    }

    @Override
    protected boolean fits(Envelope envelope) {
        return envelope.bytes() <= maxBytes;
    }

    @Override
    protected void fetch(RendezvousReceive offer) {
        view = mayBeInPlace ? offer.view() : null;
        if (view != null) {
            onReceived();
        } else {
            fetchIntoNewMemory(offer);
        }
    }

    @Override
    public void onBuffered(Block payload) {
        copy = payload;
        onReceived();
    }

    @Override
    protected String method() {
        return "irecvNew";
    }
}
