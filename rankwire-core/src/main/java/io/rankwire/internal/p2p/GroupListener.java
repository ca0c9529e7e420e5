package io.rankwire.internal.p2p;

import java.lang.foreign.MemorySegment;

/** What the collectives keep for a group. Peers may talk about the group before this rank has made it. */
public interface GroupListener {
    void onOpened(Communicator group);

    void onInline(int tag, int label, long value, MemorySegment buffer, long offset, int length);

    /** A peer says that the collectives fail from some number on, perhaps because a world rank is lost. */
    void onRevoke(long fromCall, int lostRank, String reason);

    /** A member has called {@code repair}, and begun the roll call with this number. */
    void onRepair(Peer member, long number, String loss);

    void onMemberLeft(Peer member);

    /** This rank is about to close the group, for a reason that ends a sentence which starts with its name. */
    void onClosing(String how, Reason reason);

    /** Returns whether no collective is under way. */
    boolean isIdle();
}
