package io.rankwire.internal.p2p;

import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import io.rankwire.internal.protocol.Landing;
import io.rankwire.internal.protocol.RendezvousReceive;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A receive into a new tensor, of whatever dtype and shape the message has. */
public final class AllocatingReceive extends Receive {
    private @Nullable Block block;
    private @Nullable Region allocated;

    AllocatingReceive(Communicator group, boolean blocking, int src, int tag) {
        super(group, blocking, group.id(), src, tag);
    }

    /** Returns the new tensor's memory, after the receive has succeeded. */
    public Region allocated() {
        return Objects.requireNonNull(allocated);
    }

    @Override
    protected void fetch(RendezvousReceive offer) {
        fetchIntoNewMemory(offer);
    }

    /** The payload becomes the tensor, unless it is on the Java heap. */
    @Override
    public void onBuffered(Block payload) {
        shape = envelope().shape();
        if (payload.memory().isNative()) {
            block = payload;
            onReceived();
            return;
        }
        progress.allocate(envelope().bytes(), made -> {
            if (made == null) {
                failForLackOfMemory();
            } else {
                block = made;
                Landing.start(progress, payload, HostBuffer.of(made), this);
            }
        });
    }

    @Override
    protected void release(boolean succeeded) {
        if (block != null && succeeded) {
            Envelope envelope = envelope();
            allocated = new Region(Storage.own(block), 0, envelope.bytes(), envelope.dtypeOrBytes(), shape);
        } else if (block != null) {
            block.free();
        }
    }

    @Override
    protected String method() {
        return isBlocking() ? "recvNew" : "irecvNew";
    }
}
