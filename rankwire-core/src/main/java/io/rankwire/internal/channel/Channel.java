package io.rankwire.internal.channel;

import io.rankwire.internal.device.Mover;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.progress.Output;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The verbs in which a rank talks to one peer. The methods that have a body are those for which a {@linkplain #isForeign
 * foreign} peer has no use.
 *
 * <p>The caller holds the engine's lock, and no method waits. A verb without a result is always taken, and is flushed by the
 * channel. One with a result may find no room, and is flushed by the caller. A verb that reads the caller's memory lets an
 * exception from that memory through, and the channel works on.
 */
public interface Channel extends Output {
    /** The protocol that every peer knows, in which a payload follows its acceptance through {@link #stream}. */
    int STREAM = 0;

    /** Stands for no key in an offer or an acceptance. */
    long NO_KEY = -1;

    /** Joins it to its rank, before any other call. */
    void open(ProgressEngine progress, MessageListener messages, TransferListener transfers);

    /** Returns the transport's name for reports. */
    String transport();

    /**
     * Returns whether the peer is not a Rankwire engine. Its messages have a size but no type, it sends no heartbeats, and a
     * payload that has begun has to be finished.
     */
    boolean isForeign();

    /** Returns the most bytes that {@link #sendEager} and {@link #sendInline} take, or -1. */
    default int eagerLimit() {
        return -1;
    }

    /** Returns the peer's shared heap, if it is mapped here and ours is mapped there. */
    default @Nullable MemorySegment peerHeap() {
        return null;
    }

    // Messages.

    /** Sends a message with its payload. */
    default boolean sendEager(
            long context, int tag, Datatype dtype, long[] shape, MemorySegment payload, long offset, int bytes) {
        return false;
    }

    /** Like {@link #sendEager}, but has the payload written straight into its own buffer. */
    default boolean packEager(long context, int tag, Datatype dtype, long[] shape, Endpoint.Packer payload, int bytes) {
        return false;
    }

    /** Sends a message without its payload, and says by which protocol that could move. */
    boolean offer(long number, long context, int tag, Datatype dtype, long[] shape, long bytes, int protocol, long key);

    /** Hints that a receive waits for the peer's next message with this tag, so asking early would save time. */
    default void expect(long context, int tag, long bytes) {}

    /** Says that such a receive has been withdrawn. */
    default void expectNoLonger(long context, int tag) {}

    /** Sends a few bytes of a collective, which need no receive. The label has 24 bits. */
    default void sendInline(long context, int tag, int label, long value, MemorySegment payload) {}

    /** Gives the peer more room for eager messages, or less. */
    default void grantCredit(long bytes) {}

    // The transfer of an offered payload, which has the number of its message.

    /** Asks for the payload, by the offered protocol or by {@link #STREAM}. */
    void accept(long transfer, int protocol, long key);

    /** Tells the sender that its offer has been dealt with, or else that it will never be received. */
    void answer(long transfer, boolean received);

    /** Takes some of a payload's remaining bytes, and returns how many. */
    long stream(long transfer, MemorySegment source, long offset, long remaining);

    /** Returns the most bytes that {@link #pack} takes, or 0. */
    default int packLimit() {
        return 0;
    }

    /** Like {@link #stream}, but has all the bytes written straight into its own buffer. */
    default boolean pack(long transfer, Endpoint.Packer source, int length) {
        return false;
    }

    /** Returns what stands for the connection that carries an offer of this rank's. Streams on different ones go side by side. */
    default Object connectionOf(long transfer) {
        return this;
    }

    /** Returns whether the connection of the last stream takes nothing now but further bytes of that. */
    boolean isMidStream();

    /** Ends a stream, all of whose bytes have been taken. */
    boolean endStream(long transfer);

    /** Takes an offer back. An answer follows. */
    void withdraw(long transfer);

    /** Sends a step of a protocol to the other end of a transfer, which is the sender or the receiver. */
    default void sendStep(long transfer, boolean toSender, int step, byte[] ticket) {}

    /** Sends up to 512 bytes to the peer's {@link Mover}. */
    default void sendMemo(byte[] memo) {}

    /** Wakes the peer if it sleeps, because something that it polls in shared memory has changed. */
    default void nudge() {}

    // Groups, and the peer as a whole.

    /** Says that no message follows in a group, or with the world in any. The text may be empty for a plain close. */
    void leave(long group, String how);

    /** Says that a group's collectives fail from some number on. */
    default void revoke(long group, long fromCall, int lostRank, String reason) {}

    /** Says that this rank has begun a roll call, which has a number among the group's shrinks. */
    default void announceRepair(long group, long number, String loss) {}

    default void sendHeartbeat() {}

    /** Sends a message to the peer's deadlock detection. */
    default void sendDiagnosis(byte[] message) {}

    /** Says that this process is about to end, and how to explain that. Until then the channel works as before. */
    default void announceExit(String how) {}

    /** Says that nothing is left to send or receive. The peer then closes the connection. */
    void sayBye();

    /** Drops what has not been sent, and ignores further verbs. */
    default void mute() {}

    /** Tells the peer why it is dropped, and whether this rank goes on without it. Then closes. */
    default void dismiss(String why, boolean evicts) {
        close();
    }

    void close();

    // Progress.

    /**
     * Passes a bounded amount of what has arrived to the listeners.
     *
     * @return a positive number if anything did, 0 if nothing did, or {@link Endpoint#ENDED}
     * @throws ProtocolViolation if the peer sent something malformed
     */
    int poll();

    /** Returns true only if a {@link #poll} would find nothing, and no verb waits for room. */
    boolean isQuiet();

    /** Returns whether a verb that it has taken waits for room. */
    default boolean hasBacklog() {
        return false;
    }

    /** Sends verbs that have waited for room, and returns whether any found it. */
    default boolean sendBacklog() {
        return false;
    }

    /** Arranges for the {@link EventSelector} to wake at the next arrival, or when there is room. Poll once more after this. */
    void armWakeUp(boolean wantsRoom);

    default void disarmWakeUp() {}

    /** Counts the verbs that can end a wait. Deadlock detection compares the counts of both ends. */
    long verbsSent();

    long verbsReceived();
}
