package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.channel.TransferListener;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The offered payloads between this rank and one peer, in both directions. Passes each verb to its transfer. */
public final class Transfers implements TransferListener {
    final ProgressEngine progress;
    final Channel channel;
    final Movers movers;
    final int peer;
    /** Whether this rank has the lower number, or is the peer. */
    final boolean isLowerRank;

    final boolean isSelf;
    /** Drops the peer for something malformed that comes to light outside a poll. */
    final Consumer<ProtocolViolation> onViolation;

    final StreamQueue streams;

    long bytesSent;
    long bytesReceived;
    int activeReceives;
    /** The shared copies in which this rank helps as the sender. */
    int sharedCopies;
    /** The abandoned receives that still watch the peer's memory. */
    int lingering;

    private final Map<Long, RendezvousSend> sends = new LinkedHashMap<>();
    private final Map<Long, RendezvousReceive> receives = new LinkedHashMap<>();
    /** Each poll of a socket asks for this one, and a lookup would box its number. */
    private StreamProtocol.@Nullable Receiver lastStream;

    public Transfers(
            ProgressEngine progress,
            Channel channel,
            Movers movers,
            int rank,
            int peer,
            Consumer<ProtocolViolation> onViolation) {
        this.onViolation = onViolation;
        this.isSelf = rank == peer;
        this.progress = progress;
        this.channel = channel;
        this.movers = movers;
        this.peer = peer;
        this.isLowerRank = rank <= peer;
        this.streams = new StreamQueue(channel);
    }

    /** Offers a message, or returns null if the channel has no room. */
    public @Nullable RendezvousSend offer(
            long number,
            long context,
            int tag,
            Datatype dtype,
            long[] shape,
            Buffer source,
            RendezvousSend.Owner owner) {
        RendezvousSend send = new RendezvousSend(this, number, source, owner);
        if (!send.offer(context, tag, dtype, shape)) {
            return null;
        }
        sends.put(number, send);
        return send;
    }

    /** Files an offer of the peer's. */
    public RendezvousReceive onOffer(Envelope envelope, int protocol, long key) {
        RendezvousReceive receive = new RendezvousReceive(this, envelope.number(), envelope.bytes(), protocol, key);
        if (protocol == SharedCopyProtocol.ID) {
            SharedCopyProtocol.slotOf(receive);
        }
        receives.put(receive.number, receive);
        return receive;
    }

    void forget(RendezvousSend send) {
        sends.remove(send.number);
    }

    void forget(RendezvousReceive receive) {
        receives.remove(receive.number);
        lastStream = null;
    }

    /** Gives the channel the next bytes of a stream, and returns whether it has taken any. */
    public boolean stream() {
        return streams.step();
    }

    public boolean hasStreams() {
        return !streams.isEmpty();
    }

    /** Returns whether bytes are moving, in either direction, with no further call of the program. */
    public boolean isMoving() {
        return hasStreams() || sharedCopies > 0 || activeReceives > 0;
    }

    /** Returns whether all of this rank's offers have been dealt with, and all that it wants has come. */
    public boolean isSettled() {
        return sends.isEmpty() && activeReceives == 0;
    }

    public long bytesSent() {
        return bytesSent;
    }

    public long bytesReceived() {
        return bytesReceived;
    }

    /** Fails them all because the peer is lost, and runs an action once none touches its memory any more. */
    public void abandonAll(boolean peerMayStillRun, Runnable then) {
        List.copyOf(sends.values()).forEach(send -> send.abandon(TransferError.PEER_LEFT, peerMayStillRun));
        List.copyOf(receives.values()).forEach(receive -> receive.abandon(TransferError.PEER_LEFT, peerMayStillRun));
        streams.clear();
        movers.onGone(peer);
        progress.when(() -> lingering == 0, then);
    }

    private RendezvousSend send(long transfer) {
        RendezvousSend send = sends.get(transfer);
        if (send == null) {
            throw new ProtocolViolation("a reply to the transfer " + transfer + ", which is not on offer");
        }
        return send;
    }

    private StreamProtocol.Receiver streaming(long transfer) {
        if (lastStream == null || lastStream.receive.number != transfer) {
            if (!(receiver(transfer) instanceof StreamProtocol.Receiver stream)) {
                throw new ProtocolViolation("bytes of the transfer " + transfer + ", which were not asked for");
            }
            lastStream = stream;
        }
        return lastStream;
    }

    private Protocol.@Nullable Receiver receiver(long transfer) {
        RendezvousReceive receive = receives.get(transfer);
        return receive == null ? null : receive.receiver();
    }

    @Override
    @NotInlined
    public void onAccept(long transfer, int protocol, long key) {
        send(transfer).onAccept(protocol, key);
    }

    @Override
    @NotInlined
    public void onAnswer(long transfer, boolean received) {
        send(transfer).onAnswer(received);
    }

    @Override
    public void onMisfit(long transfer, long peersBytes) {
        send(transfer).abandon(new TransferError.Misfit(peersBytes), false);
    }

    @Override
    public void onUnasked(long transfer) {
        Objects.requireNonNull(receives.get(transfer)).onUnasked();
    }

    @Override
    @NotInlined
    public void onStream(long transfer, MemorySegment buffer, long offset, int length) {
        streaming(transfer).write(buffer, offset, length);
    }

    @Override
    public @Nullable ByteBuffer streamTarget(long transfer, int length) {
        return streaming(transfer).target(length);
    }

    @Override
    public void onStreamPlaced(long transfer, int length) {
        streaming(transfer).placed(length);
    }

    @Override
    public void onStreamEnd(long transfer) {
        streaming(transfer).onEnd();
    }

    @Override
    public void onWithdrawn(long transfer) {
        // An unknown transfer has been answered already.
        RendezvousReceive receive = receives.get(transfer);
        if (receive != null) {
            receive.abandon(TransferError.WITHDRAWN, false);
            channel.answer(transfer, false);
        }
    }

    @Override
    public void onStep(long transfer, boolean toSender, int step, ByteBuffer ticket) {
        Protocol.Receiver receiver = receiver(transfer);
        try {
            if (toSender) {
                send(transfer).onStep(step, ticket);
            } else if (receiver != null) {
                receiver.onStep(step, ticket);
            } else {
                throw new ProtocolViolation("a step of the transfer " + transfer + ", which was not asked for");
            }
        } catch (BufferUnderflowException e) {
            throw new ProtocolViolation("a ticket that is too short");
        }
    }

    @Override
    public void onBroken(long transfer, boolean ours) {
        RendezvousSend send = ours ? sends.get(transfer) : null;
        RendezvousReceive receive = ours ? null : receives.get(transfer);
        if (send != null) {
            send.abandon(TransferError.PEER_LEFT, false);
        } else if (receive != null) {
            receive.abandon(TransferError.PEER_LEFT, false);
        }
    }

    @Override
    public void onMemo(ByteBuffer memo) {
        try {
            movers.onMemo(peer, memo);
        } catch (BufferUnderflowException e) {
            throw new ProtocolViolation("a memo that is too short");
        }
    }
}
