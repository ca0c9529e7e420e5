package io.rankwire.internal.p2p;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.protocol.EagerProtocol;
import io.rankwire.internal.protocol.TransferError;
import io.rankwire.internal.protocol.Transfers;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;

/**
 * The messages to one peer, in order. A small one goes eagerly while the peer's credit lasts. Any other is offered, and its
 * payload moves by a protocol.
 */
public final class Outbox {
    private static final int MESSAGES_PER_PUMP = 256;

    /** Something that keeps its place among the messages. */
    sealed interface Queued permits Send, Leave {}

    private record Leave(long group, String how) implements Queued {}

    private final ProgressEngine progress;
    private final Channel channel;
    private final Transfers transfers;
    private final long creditLimitBytes;
    private final ArrayDeque<Queued> queue = new ArrayDeque<>();
    private long creditBytes;
    private long messagesSent;

    /** The payloads that went with their envelopes. */
    long eagerBytes;

    Outbox(ProgressEngine progress, Channel channel, Transfers transfers, long creditBytes) {
        this.progress = progress;
        this.channel = channel;
        this.transfers = transfers;
        this.creditLimitBytes = creditBytes;
        this.creditBytes = creditBytes;
    }

    public long messagesSent() {
        return messagesSent;
    }

    public boolean hasCredit(long context, long bytes) {
        return creditBytes >= Budget.cost(context, bytes);
    }

    void onCredit(long bytes) {
        if (bytes < -creditLimitBytes - creditBytes || bytes > creditLimitBytes - creditBytes) {
            throw new ProtocolViolation("credit that this rank had not spent, or a recall of more than it had");
        }
        creditBytes += bytes;
    }

    /** Sends a small message on the host whole, if that can be done now, ahead of nothing. The caller flushes. */
    boolean trySend(long context, int tag, Region source) {
        MemorySegment memory = source.storage().block().memory();
        if (!queue.isEmpty()
                || !hasCredit(context, source.bytes())
                || !channel.sendEager(
                        context, tag, source.dtype(), source.shape(), memory, source.offset(), (int) source.bytes())) {
            return false;
        }
        countEager(context, source.bytes());
        return true;
    }

    private boolean goesEagerly(long context, Buffer source) {
        return EagerProtocol.fits(channel, source) && hasCredit(context, source.bytes());
    }

    private void countEager(long context, long bytes) {
        creditBytes -= Budget.cost(context, bytes);
        messagesSent++;
        eagerBytes += bytes;
    }

    /** Sends a few bytes of a collective that need no receive. */
    public void sendInline(long context, int tag, int label, long value, MemorySegment payload) {
        eagerBytes += payload.byteSize();
        channel.sendInline(context, tag, label, value, payload);
    }

    /** Sends an item now, or else when there is room. The caller flushes. */
    void post(Queued item) {
        if (!queue.isEmpty() || !write(item)) {
            queue.addLast(item);
            progress.requestPoll();
        }
    }

    /** Says that no message follows those posted so far in a group, or with the world in any. */
    void leave(long group, String how) {
        post(new Leave(group, how));
    }

    /** Returns false if the channel has no room. */
    @NotInlined
    private boolean write(Queued item) {
        if (item instanceof Leave leave) {
            channel.leave(leave.group, leave.how);
            return true;
        }
        Send send = (Send) item;
        return send.hasEnded() || (goesEagerly(send.context, send.buffer) ? writeEager(send) : writeOffer(send));
    }

    private boolean writeEager(Send send) {
        try {
            if (!EagerProtocol.send(channel, send.context, send.tag, send.dtype, send.shape, send.buffer)) {
                return false;
            }
        } catch (IllegalStateException | InternalError e) {
            send.onFailed(new TransferError.BadMemory(e));
            return true;
        }
        countEager(send.context, send.bytes);
        send.number = messagesSent;
        send.onSent();
        return true;
    }

    private boolean writeOffer(Send send) {
        send.offer =
                transfers.offer(messagesSent + 1, send.context, send.tag, send.dtype, send.shape, send.buffer, send);
        if (send.offer == null) {
            return false;
        }
        send.number = ++messagesSent;
        return true;
    }

    /** Moves what is waiting into the channel, with streams last. Returns whether anything moved. */
    boolean pump() {
        boolean worked = wantsRoom() && fill();
        if (!channel.flush()) {
            progress.onWorkLeft();
        }
        return worked;
    }

    private boolean fill() {
        boolean worked = channel.sendBacklog();
        for (int left = MESSAGES_PER_PUMP; left > 0 && !queue.isEmpty() && write(queue.getFirst()); left--) {
            queue.removeFirst();
            worked = true;
        }
        if (transfers.hasStreams() && (queue.isEmpty() || channel.isMidStream())) {
            worked |= transfers.stream();
        }
        return worked;
    }

    /** Fails the sends that have not left, because the peer is gone. */
    void failQueued() {
        for (Queued item = queue.pollFirst(); item != null; item = queue.pollFirst()) {
            if (item instanceof Send send && !send.hasEnded()) {
                send.onFailed(TransferError.PEER_LEFT);
            }
        }
    }

    boolean hasWork() {
        return !queue.isEmpty() || transfers.hasStreams();
    }

    public boolean wantsRoom() {
        return hasWork() || channel.hasBacklog();
    }

    /** Returns whether nothing waits to enter the channel. */
    public boolean isEmpty() {
        return queue.isEmpty() && !channel.hasBacklog();
    }
}
