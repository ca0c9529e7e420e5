package io.rankwire.internal.simulator;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Receive;

/** A step that a rank has posted, with what the model knows of it. A send stands for its message too. */
final class Call {
    final int rank;
    final Step step;
    Operation operation;
    SimTensor tensor;
    /** What the tensor held when it was posted. */
    int window;
    /** Whether its end has been seen and judged. */
    boolean ended;
    /** The other side of the message. */
    Call match;
    /** Why the program gave it up, if it did. */
    Failure withdrawal;
    /** Whether the model has decided that it fails because a peer has left. */
    boolean doomed;
    /** Whether the model has decided that it is cancelled. */
    boolean cancelled;

    /** The number under which a send was offered, or a collective's number in its group. */
    long number;
    /** Whether a send's envelope has gone into the link, and has come out of it. */
    boolean written;

    boolean arrived;
    /** Whether all of a send's bytes are at the receiver. */
    boolean delivered;
    /** Whether a receive has taken over a send's tensor. */
    boolean lentTensor;

    Call(int rank, Step step) {
        this.rank = rank;
        this.step = step;
    }

    /** Returns whether this receive or probe could match a send to its rank. */
    boolean accepts(Call send) {
        return step.group() == send.step.group()
                && (step.peer() == Receive.ANY || step.peer() == send.rank)
                && (step.tag() == Receive.ANY || step.tag() == send.step.tag());
    }

    /** Returns what a send takes of its receiver's budget. */
    long cost() {
        return Math.max(256, step.layout().bytes());
    }

    boolean hasFailed() {
        return operation != null && operation.hasEnded() && operation.error() != null;
    }

    boolean lostItsMemory() {
        return tensor != null
                && tensor.hasVanished()
                && hasFailed()
                && operation.error().getCause() instanceof IllegalStateException;
    }

    void require(boolean condition, String otherwise) {
        if (!condition) {
            Failure error = operation == null ? null : operation.error();
            throw new AssertionError(this + " " + otherwise + (match == null ? "" : "; its match is " + match), error);
        }
    }

    @Override
    public String toString() {
        return "rank " + rank + "'s " + step;
    }
}
