package io.rankwire.internal.protocol;

import io.rankwire.internal.error.Failure;

/** Why a payload has not moved. The operation that it belongs to puts this into words. */
public sealed interface TransferError {
    /** The peer has left, or has refused the message because it closed the group. */
    TransferError PEER_LEFT = new PeerLeft();

    /** The sender has taken the message back. */
    TransferError WITHDRAWN = new Withdrawn();

    record PeerLeft() implements TransferError {}

    record Withdrawn() implements TransferError {}

    /** A foreign peer's receive has another size. */
    record Misfit(long peersBytes) implements TransferError {}

    /** This end's memory was closed or unmapped, or its GPU has failed. */
    record BadMemory(Throwable cause) implements TransferError {}

    /** This end has given up. */
    record Abandoned(Failure cause) implements TransferError {}
}
