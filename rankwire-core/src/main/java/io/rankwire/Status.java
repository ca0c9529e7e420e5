package io.rankwire;

/** Describes a message as its sender sent it. Programs do not implement this interface. */
public interface Status {
    /** Returns the sender's rank in the group. For a send or a collective, that is this rank. */
    int source();

    /** Returns the message's tag, or 0 for a collective. */
    int tag();

    /** Returns the type of the elements. */
    DType dtype();

    /** Returns a copy of the shape of the sender's tensor. */
    long[] shape();
}
