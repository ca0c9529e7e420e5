package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Contexts;

/**
 * The memory for the payloads of unexpected messages, and the credit that lets peers send eagerly. When the budget is nearly
 * full, the credit is recalled, so senders fall back to offers.
 */
public final class Budget {
    private static final long MIN_COST_BYTES = 256;

    private final Peer[] peers;
    private final long limitBytes;
    private final long creditBytes;
    private long heldBytes;
    private boolean creditRecalled;
    /** How many payloads are on the Java heap for lack of other memory. While any is, senders get no credit. */
    private int spilled;

    Budget(Peer[] peers, long limitBytes, long creditBytes) {
        this.peers = peers;
        this.limitBytes = limitBytes;
        this.creditBytes = creditBytes;
    }

    /** Returns what a message takes of the budget and of its sender's credit. Collectives need neither. */
    static long cost(long context, long bytes) {
        return Contexts.isCollective(context) ? 0 : Math.max(MIN_COST_BYTES, bytes);
    }

    long limitBytes() {
        return limitBytes;
    }

    /** Returns how much each peer may send eagerly before it hears back. */
    public long creditBytes() {
        return creditBytes;
    }

    public long heldBytes() {
        return heldBytes;
    }

    long freeBytes() {
        return limitBytes - heldBytes;
    }

    boolean allowsCredit() {
        return !creditRecalled;
    }

    void charge(long bytes, boolean spills) {
        heldBytes += bytes;
        spilled += spills ? 1 : 0;
        if (!creditRecalled && (spilled > 0 || freeBytes() < creditBytes * peers.length)) {
            creditRecalled = true;
            grantAll(-creditBytes);
        }
    }

    void refund(long bytes, boolean hadSpilled) {
        heldBytes -= bytes;
        spilled -= hadSpilled ? 1 : 0;
        if (creditRecalled && spilled == 0 && freeBytes() >= 2 * creditBytes * peers.length) {
            creditRecalled = false;
            grantAll(creditBytes);
        }
    }

    private void grantAll(long bytes) {
        for (Peer peer : peers) {
            peer.channel.grantCredit(bytes);
            peer.inbox.repay();
        }
    }
}
