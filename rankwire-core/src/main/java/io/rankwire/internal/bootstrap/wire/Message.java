package io.rankwire.internal.bootstrap.wire;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.TransportNegotiation;
import io.rankwire.internal.error.Failure;

/** The kinds of message between ranks that are starting. */
public enum Message {
    /** The job cannot start: a lost rank or a code, then the reason. This one is the same in all protocol versions. */
    FAILURE,
    /** Try again: an earlier job still has this address, or this attempt at a repair is off. */
    RETRY,
    /** From rank 0: the ranks that have not joined yet, and whether it is a repair. */
    MISSING,
    /** From rank 0: the {@link RankTable}. */
    TABLE,
    /** The first message of a {@link TransportNegotiation}. */
    OFFER,
    /** The second. The endpoint takes the socket over after this. */
    VERDICT,
    /** To an inspector: what the rank is doing. */
    INSPECTION,
    /** A heartbeat. */
    ALIVE,
    /** From rank 0: the job is running and has no place for the caller yet. What it has to wait for follows. */
    WAIT;

    private static final int OTHER = -1;
    private static final int TIMEOUT = -2;

    public Encoder start() {
        return new Encoder().putEnum(this);
    }

    public static Encoder failure(RuntimeException cause) {
        int code = cause instanceof Failure.PeerLost lost
                ? lost.rank()
                : cause instanceof Failure.Timeout ? TIMEOUT : OTHER;
        return FAILURE.start().putInt(code).putText(String.valueOf(cause.getMessage()));
    }

    public static Failure readFailure(Decoder in) {
        int code = in.getInt();
        String reason = in.getText();
        if (code >= 0) {
            return new Failure.PeerLost(code, reason);
        }
        return code == TIMEOUT ? new Failure.Timeout(reason) : new Failure(reason);
    }
}
