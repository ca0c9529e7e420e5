package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import java.nio.ByteBuffer;

/** An offered payload at its sender, until the peer has had it or has answered. */
public final class RendezvousSend {
    /** The send that it belongs to. Either {@link #onSent} or {@link #onFailed} is called, once. */
    public interface Owner {
        void onSent();

        void onFailed(TransferError error);

        /** The buffer cannot be read, so the owner has to {@link #withdraw} it. */
        void onUnreadable(TransferError error);
    }

    final Transfers transfers;
    final long number;
    Buffer source;
    /** How many bytes the channel has taken. */
    long streamedBytes;

    private Owner owner;
    private int protocol;
    private Protocol.Sender sender;
    private boolean accepted;
    private boolean decided;

    RendezvousSend(Transfers transfers, long number, Buffer source, Owner owner) {
        this.transfers = transfers;
        this.number = number;
        this.source = source;
        this.owner = owner;
        this.sender = choose();
    }

    private Protocol.Sender choose() {
        for (Protocol candidate : Protocol.ALL) {
            Protocol.Sender half = candidate.offer(this);
            if (half != null) {
                protocol = candidate.id();
                return half;
            }
        }
        throw new IllegalStateException("no protocol fits " + source);
    }

    /** Returns false, and is over, if the channel has no room. */
    boolean offer(long context, int tag, Datatype dtype, long[] shape) {
        boolean sent =
                transfers.channel.offer(number, context, tag, dtype, shape, source.bytes(), protocol, sender.key());
        if (!sent) {
            sender.release();
        }
        return sent;
    }

    /** Returns whether it waits for the peer to want it. */
    public boolean isOnOffer() {
        return !accepted;
    }

    /** Returns whether its outcome is known, so that nothing more is to be sent for it. */
    public boolean isDecided() {
        return decided;
    }

    /** Returns whether the peer cannot be told that the rest of it will not come. */
    public boolean mustFinish() {
        return transfers.channel.isForeign() && streamedBytes > 0;
    }

    /** Continues from an equal copy of the bytes, perhaps for another owner. */
    public void moveTo(Buffer copy, Owner heir) {
        source = copy;
        owner = heir;
        if (!decided) {
            sender.onSourceMoved();
        }
    }

    /** Ends it: with the failure, or well if the receiver turns out to have all of it. */
    public void withdraw(Failure cause) {
        if (decided) {
            return;
        }
        if (sender.revoke()) {
            transfers.channel.withdraw(number);
            fail(new TransferError.Abandoned(cause));
        } else {
            succeed();
        }
    }

    void onAccept(int chosen, long key) {
        markAccepted();
        if (decided) {
            return;
        }
        if (chosen != protocol) {
            if (chosen != Channel.STREAM) {
                throw new ProtocolViolation("an acceptance by a protocol that was not offered");
            }
            sender.release();
            sender = new StreamProtocol.Sender(this);
        }
        sender.onAccept(key);
    }

    void markAccepted() {
        if (accepted) {
            throw new ProtocolViolation("a second acceptance of the transfer " + number);
        }
        accepted = true;
    }

    void onStep(int step, ByteBuffer ticket) {
        sender.onStep(step, ticket);
    }

    void onAnswer(boolean received) {
        if (accepted && !decided && !sender.expectsAnswer()) {
            throw new ProtocolViolation("an answer to the transfer " + number + ", which expects none");
        }
        transfers.forget(this);
        sender.release();
        if (decided) {
            return;
        }
        if (received) {
            succeed();
        } else {
            fail(TransferError.PEER_LEFT);
        }
    }

    void onUnreadable(Throwable cause) {
        owner.onUnreadable(new TransferError.BadMemory(cause));
    }

    /** Ends one to which no answer will come. */
    void abandon(TransferError error, boolean peerMayStillRun) {
        transfers.forget(this);
        boolean delivered = !sender.revoke();
        if (!peerMayStillRun) {
            sender.release();
        }
        if (decided) {
            return;
        }
        if (delivered) {
            succeed();
        } else {
            fail(error);
        }
    }

    void succeed() {
        decided = true;
        sender.stop();
        transfers.bytesSent += source.bytes();
        owner.onSent();
    }

    private void fail(TransferError error) {
        decided = true;
        sender.stop();
        transfers.progress.when(sender::hasLetGo, () -> owner.onFailed(error));
    }
}
