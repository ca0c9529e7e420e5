package io.rankwire.internal.progress;

import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/**
 * Leaves a rank's core to the JIT compiler while that has work. Where ranks fill all the cores, a loop of small calls would take half
 * of the compiler's time, and so run its slow code for twice as long. Used without the lock, since a lost count does no harm.
 */
final class CompilerPauses {
    /** The optimising compiler takes up no method that has run less often, so a short program never pauses. */
    static final int FIRST_WAITS = 4096;

    private static final int WAITS_PER_LOOK = 32;

    /** Shorter than a peer's wait stays awake. */
    private static final long PAUSE_NANOS = 1_500_000;

    /** The rank goes on between pauses, as its calls tell the compiler what to do next. */
    private static final long RUN_NANOS = 250_000;

    /** Asking costs a few microseconds. */
    private static final long IDLE_NANOS = 10_000_000;

    private final BooleanSupplier isCompilerBusy;
    private final LongSupplier clock;
    private final LongConsumer pause;
    private int waitsLeft = FIRST_WAITS;
    private long lookNanos;

    CompilerPauses(BooleanSupplier isCompilerBusy, LongSupplier clock, LongConsumer pause) {
        this.isCompilerBusy = isCompilerBusy;
        this.clock = clock;
        this.pause = pause;
        this.lookNanos = clock.getAsLong();
    }

    /** Counts a wait that has begun, and may pause its thread. */
    void onWait() {
        if (--waitsLeft < 0) {
            look();
        }
    }

    private void look() {
        waitsLeft = WAITS_PER_LOOK;
        if (clock.getAsLong() - lookNanos >= 0) {
            boolean busy = isCompilerBusy.getAsBoolean();
            if (busy) {
                pause.accept(PAUSE_NANOS);
            }
            lookNanos = clock.getAsLong() + (busy ? RUN_NANOS : IDLE_NANOS);
        }
    }
}
