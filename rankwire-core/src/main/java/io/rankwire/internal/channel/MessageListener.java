package io.rankwire.internal.channel;

import java.lang.foreign.MemorySegment;

/** Takes a peer's verbs about messages, groups and itself. Memory and envelopes are valid only during the call, which must not poll or close. */
public interface MessageListener {
    void onEager(Envelope envelope, MemorySegment buffer, long offset);

    /** The offer may be answered before this returns. */
    void onOffer(Envelope envelope, int protocol, long key);

    void onInline(long context, int tag, int label, long value, MemorySegment buffer, long offset, int length);

    void onCredit(long bytes);

    /** The text ends a sentence that starts with the peer's name, or is empty for a plain close. */
    void onLeft(long group, String how);

    void onRevoke(long group, long fromCall, int lostRank, String reason);

    void onRepair(long group, long number, String loss);

    void onDiagnosis(byte[] message);

    /** The peer's process is about to end, for this reason. It may still send and receive. */
    void onExiting(String how);

    /** The peer has nothing left to send or receive. */
    void onBye();

    /** The peer is closing the connection, and perhaps going on without this rank. */
    void onDismissed(String why, boolean evicts);
}
