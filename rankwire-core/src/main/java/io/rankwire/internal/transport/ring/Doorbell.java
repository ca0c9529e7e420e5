package io.rankwire.internal.transport.ring;

/** What a pair of rings cannot do: wake a sleeping peer, and tell that the peer has gone. */
public interface Doorbell {
    void ring();

    /** Cheap enough to ask at every poll. */
    boolean hasPeerGone();

    /** Tells the peer that this end has gone, and releases its hold on the rings' memory. */
    void close();
}
