package io.rankwire.internal.engine;

import io.rankwire.internal.net.Decoder;
import io.rankwire.internal.net.Encoder;

/**
 * What a rank asks of each of its peers.
 *
 * @param creditBytes how much a peer may send eagerly before it hears back
 * @param heartbeatTimeoutNanos the longest that a peer may be silent
 */
public record Terms(long creditBytes, long heartbeatTimeoutNanos) {
    private static final long MAX_CREDIT_BYTES = 4 << 20;

    /** All the peers' credit together is at most a sixteenth of the budget. */
    public static Terms of(Limits limits, int worldSize) {
        return new Terms(
                Math.min(MAX_CREDIT_BYTES, limits.budgetBytes() / 16 / worldSize), limits.heartbeatTimeoutNanos());
    }

    public Encoder write(Encoder out) {
        return out.putLong(creditBytes).putLong(heartbeatTimeoutNanos);
    }

    public static Terms read(Decoder in) {
        return new Terms(in.getLong(), in.getLong());
    }
}
