package io.rankwire.internal.config;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.os.Cpus;
import io.rankwire.internal.os.ProcessId;

/**
 * What a rank asks of each of its peers.
 *
 * @param creditBytes how much a peer may send eagerly before it hears back
 * @param heartbeatTimeoutNanos the longest that a peer may be silent
 * @param process its {@link ProcessId}, by which a peer on the same machine tells its death from a broken link
 * @param cpus its {@link Cpus}, by which a peer on the same machine tells whether it may spin
 */
public record Terms(long creditBytes, long heartbeatTimeoutNanos, String process, String cpus) {
    private static final long MAX_CREDIT_BYTES = 4 << 20;

    /** All the peers' credit together is at most a sixteenth of the budget. */
    public static Terms of(Limits limits, int worldSize) {
        return new Terms(
                Math.min(MAX_CREDIT_BYTES, limits.budgetBytes() / 16 / worldSize),
                limits.heartbeatTimeoutNanos(),
                ProcessId.SELF,
                Cpus.SELF);
    }

    public Encoder write(Encoder out) {
        return out.putLong(creditBytes)
                .putLong(heartbeatTimeoutNanos)
                .putText(process)
                .putText(cpus);
    }

    public static Terms read(Decoder in) {
        return new Terms(in.getLong(), in.getLong(), in.getText(), in.getText());
    }
}
