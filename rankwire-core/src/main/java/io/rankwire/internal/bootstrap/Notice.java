package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.error.Failure;

/** The kinds of message between ranks that are starting. */
enum Notice {
    /** The job cannot start: a lost rank or a code, then the reason. This one is the same in all protocol versions. */
    FAILURE,
    /** From rank 0: an earlier job still has this address, so try again. */
    RETRY,
    /** From rank 0: the ranks that have not joined yet. */
    MISSING,
    /** From rank 0: every rank's {@link Member}. */
    TABLE,
    /** Where the sender's shared memory is, or why it has none. */
    MEMORY,
    /** Why the sender could not map the receiver's memory, or nothing. The link takes over after this. */
    MAPPED,
    /** To an inspector: an {@link Inspection}. */
    INSPECTION,
    /** A heartbeat. */
    ALIVE;

    private static final int OTHER = -1;
    private static final int TIMEOUT = -2;

    Encoder start() {
        return new Encoder().putEnum(this);
    }

    static Encoder failure(RuntimeException cause) {
        int code = cause instanceof Failure.PeerLost lost
                ? lost.rank()
                : cause instanceof Failure.Timeout ? TIMEOUT : OTHER;
        return FAILURE.start().putInt(code).putText(String.valueOf(cause.getMessage()));
    }

    static Failure readFailure(Decoder in) {
        int code = in.getInt();
        String reason = in.getText();
        if (code >= 0) {
            return new Failure.PeerLost(code, reason);
        }
        return code == TIMEOUT ? new Failure.Timeout(reason) : new Failure(reason);
    }
}
