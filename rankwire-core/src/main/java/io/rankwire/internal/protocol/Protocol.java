package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.transport.ProtocolViolation;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A way to move the payload of an offered message. The sender offers the first protocol in {@link #ALL} that fits its
 * buffer, and the receiver accepts the first that fits both the offer and its own buffer. The last fits everything.
 */
interface Protocol {
    List<Protocol> ALL = List.of(new DeviceProtocol(), new SharedCopyProtocol(), new StreamProtocol());

    /** Returns its number on the wire. */
    int id();

    /** Returns the sender's half, or null if this cannot move the send's buffer to its peer. */
    @Nullable
    Sender offer(RendezvousSend send);

    /** Returns the receiver's half, or null if this cannot move the offered payload into the buffer. */
    @Nullable
    Receiver accept(RendezvousReceive receive, Buffer target);

    /** One send's half. Unless it has been stopped, it ends the send or leaves that to the receiver's answer. */
    interface Sender {
        /** Returns what the receiver needs to reach the bytes. */
        default long key() {
            return Channel.NO_KEY;
        }

        void onAccept(long key);

        default void onStep(int step, ByteBuffer ticket) {
            throw new ProtocolViolation("a step of a protocol that was not offered");
        }

        /** Returns whether the receiver may answer an offer that it has accepted. */
        default boolean expectsAnswer() {
            return false;
        }

        /** Reports that the send goes on from an equal copy, and that the old bytes may be overwritten. */
        void onSourceMoved();

        /** Keeps the receiver from succeeding. Returns false if it has all the bytes already. */
        default boolean revoke() {
            return true;
        }

        /** Stops this rank's work on it. */
        default void stop() {}

        /** Returns whether the program may free the memory of a send that has stopped and failed. */
        default boolean hasLetGo() {
            return true;
        }

        /** Frees what the key stands for, once the receiver will not use that again. */
        default void release() {}
    }

    /** One receive's half. It ends the receive. */
    interface Receiver {
        void start();

        default void onStep(int step, ByteBuffer ticket) {
            throw new ProtocolViolation("a step of a protocol that was not accepted");
        }

        /** Fails the receive, as soon as nothing writes to its buffer any more. */
        void abandon(TransferError error, boolean senderMayStillWrite);
    }
}
