package io.rankwire.internal.protocol;

import io.rankwire.internal.channel.Channel;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** An offered payload that is read where it lies, in its sender's shared heap. Its send ends when the view is released. */
public final class RemoteView implements Protocol.Receiver {
    private final RendezvousReceive receive;
    private final MemorySegment slot;
    private long seenSource;

    RemoteView(RendezvousReceive receive) {
        this.receive = receive;
        this.slot = SharedCopyProtocol.slotOf(receive);
    }

    /**
     * Returns the payload, for use until the lock is released, or null if the sender has taken it back. What is read from it
     * counts only if it {@link #hasStayed}.
     */
    public @Nullable MemorySegment memory() {
        seenSource = source();
        return seenSource < 0
                ? null
                : CopySlot.within(SharedCopyProtocol.peerHeap(receive.transfers), seenSource, receive.bytes);
    }

    private long source() {
        return receive.isRunBy(this) ? CopySlot.source(slot) : Channel.NO_KEY;
    }

    /** Returns whether the payload has stayed where {@link #memory} last found it. If not, read it again. */
    public boolean hasStayed() {
        return source() == seenSource;
    }

    public void release() {
        if (receive.isRunBy(this)) {
            receive.transfers.bytesReceived += receive.bytes;
            receive.answer(true);
        }
    }

    @Override
    public void start() {
        // Nothing moves.
    }

    @Override
    public void abandon(TransferError error, boolean senderMayStillWrite) {
        receive.fail(error, false);
    }
}
