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

    /** If keeping the core fails so many waits in a row, the busy thread is most likely the awaited rank. */
    private static final int MAX_VAIN_WAITS = 64;

    private long firstLossNanos;
    private long lastLossNanos;
    private boolean isKeepingCore;
    private int vainWaits;

    CoreContention(long nowNanos) {
        firstLossNanos = nowNanos;
        lastLossNanos = nowNanos;
    }

    /** Returns whether a wait is to go on polling where it would yield. */
    boolean keepsCore(long nowNanos) {
        isKeepingCore = lastLossNanos - firstLossNanos > LASTING_NANOS && nowNanos - lastLossNanos < RETRY_NANOS;
        return isKeepingCore;
    }

    void onYield(long nowNanos, boolean lostSlice) {
        vainWaits += isKeepingCore ? 1 : 0;
        isKeepingCore = false;
        if (!lostSlice) {
            return;
        }
        if (vainWaits >= MAX_VAIN_WAITS || nowNanos - lastLossNanos > MAX_GAP_NANOS) {
            firstLossNanos = nowNanos;
            vainWaits = 0;
        }
        lastLossNanos = nowNanos;
    }

    /** A wait that the kernel has preempted ends without a yield too, but not soon. */
    void onWaitEnded(boolean soon) {
        vainWaits = isKeepingCore && soon ? 0 : vainWaits;
        isKeepingCore = false;
    }
}
