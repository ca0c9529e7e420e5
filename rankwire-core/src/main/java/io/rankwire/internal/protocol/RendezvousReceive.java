package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An offered payload at its receiver, until it has been fetched or refused. */
public final class RendezvousReceive {
    final Transfers transfers;
    final long number;
    final long bytes;
    /** What the sender has offered. */
    final int protocol;

    final long key;

    private @Nullable Recipient recipient;
    private Protocol.@Nullable Receiver receiver;
    /** Where the payload goes if it began to move before there was a buffer for it. */
    private @Nullable Block buffered;

    /** Set while memory is being found for it. */
    private @Nullable Runnable onNoMemory;

    private boolean active;
    private boolean over;

    RendezvousReceive(Transfers transfers, long number, long bytes, int protocol, long key) {
        this.transfers = transfers;
        this.number = number;
        this.bytes = bytes;
        this.protocol = protocol;
        this.key = key;
    }

    /** Says who is told how it ends, in place of any earlier recipient. */
    public void setRecipient(Recipient next) {
        recipient = next;
    }

    /** Counts it as going to be fetched, so that the rank neither closes nor counts as stuck before that. */
    private void setActive(boolean value) {
        transfers.activeReceives += Boolean.compare(value, active);
        active = value;
    }

    /** Returns whether it waits for {@link #fetch}, {@link #buffer} or {@link #view}. */
    public boolean isOnOffer() {
        return receiver == null && !over;
    }

    public boolean isFromGpu() {
        return protocol == DeviceProtocol.ID;
    }

    /** Moves a payload that is on offer into a buffer of its size, by the first protocol that fits. */
    public void fetch(Buffer target) {
        for (Protocol candidate : Protocol.ALL) {
            receiver = candidate.accept(this, target);
            if (receiver != null) {
                setActive(true);
                receiver.start();
                return;
            }
        }
    }

    /**
     * Moves a payload that is on offer into new memory, which goes to whoever is the recipient at the end. If there is none, it
     * stays on offer and an action runs. A second call while the memory is being found only replaces that action.
     */
    public void buffer(Runnable ifNoMemory) {
        boolean begun = isAllocating();
        onNoMemory = ifNoMemory;
        if (!begun) {
            setActive(true);
            transfers.progress.allocate(bytes, this::onAllocated);
        }
    }

    public boolean isAllocating() {
        return onNoMemory != null;
    }

    private void onAllocated(@Nullable Block block) {
        Runnable action = Objects.requireNonNull(onNoMemory);
        onNoMemory = null;
        if (block == null && isOnOffer()) {
            setActive(false);
            action.run();
        } else if (block != null && isOnOffer()) {
            fetchInto(block);
        } else if (block != null) {
            block.free();
        }
    }

    private void fetchInto(Block block) {
        buffered = block;
        fetch(HostBuffer.of(block));
    }

    /** Returns a view of a payload that is on offer where it lies, if this rank can reach it there. */
    public @Nullable RemoteView view() {
        if (protocol != SharedCopyProtocol.ID || !CopySlot.hasContiguousSource(SharedCopyProtocol.slotOf(this))) {
            return null;
        }
        RemoteView view = new RemoteView(this);
        receiver = view;
        return view;
    }

    /** Gives it up for the recipient, and tells the sender whether it counts as received. A fetch that has begun runs out. */
    public void refuse(boolean received) {
        recipient = null;
        if (isOnOffer()) {
            answer(received);
        }
    }

    boolean isRunBy(Protocol.Receiver half) {
        return !over && half.equals(receiver);
    }

    Protocol.@Nullable Receiver receiver() {
        return receiver;
    }

    /** Whatever the recipient is waiting for before it accepts, the bytes cannot wait. */
    void onUnasked() {
        fetchInto(Allocator.allocateAnywhere(bytes));
    }

    /** Takes no more verbs about it. */
    void close() {
        setActive(false);
        over = true;
        transfers.forget(this);
    }

    void answer(boolean received) {
        close();
        transfers.channel.answer(number, received);
    }

    /** Gives it up, because its sender has taken it back or is lost. */
    void abandon(TransferError error, boolean senderMayStillWrite) {
        close();
        if (receiver == null) {
            fail(error, false);
        } else {
            receiver.abandon(error, senderMayStillWrite);
        }
    }

    void succeed() {
        transfers.bytesReceived += bytes;
        if (recipient == null) {
            freeBuffered();
        } else if (buffered == null) {
            recipient.onReceived();
        } else {
            recipient.onBuffered(buffered);
        }
    }

    void fail(TransferError error, boolean wrote) {
        boolean intoBuffer = buffered == null;
        freeBuffered();
        if (recipient != null) {
            recipient.onFailed(error, wrote && intoBuffer);
        }
    }

    private void freeBuffered() {
        if (buffered != null) {
            buffered.free();
            buffered = null;
        }
    }
}
