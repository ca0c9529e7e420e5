package io.rankwire.internal.progress;

/**
 * Tells when a rank's core is shared with a thread that is always busy, such as a data loader. Each yield then costs a whole time slice,
 * and two ranks that yield are never on their cores together. The JIT compiler is such a thread only briefly, and is best let through.
 */
final class CoreContention {
    /** For how long a run of lost slices must last. The compiler's are shorter. */
    private static final long LASTING_NANOS = 1_000_000_000;

    /** A longer time without a lost slice ends the run. */
    private static final long MAX_GAP_NANOS = 200_000_000;

    /** Only a yield shows whether the other thread is still there, so one is tried again after this long. */
    private static final long RETRY_NANOS = 100_000_000;

    private long firstLossNanos;
    private long lastLossNanos;

    CoreContention(long nowNanos) {
        firstLossNanos = nowNanos;
        lastLossNanos = nowNanos;
    }

    void onSliceLost(long nowNanos) {
        firstLossNanos = nowNanos - lastLossNanos > MAX_GAP_NANOS ? nowNanos : firstLossNanos;
        lastLossNanos = nowNanos;
    }

    boolean isLasting(long nowNanos) {
        return lastLossNanos - firstLossNanos > LASTING_NANOS && nowNanos - lastLossNanos < RETRY_NANOS;
    }
}
