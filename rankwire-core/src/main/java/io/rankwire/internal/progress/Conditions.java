package io.rankwire.internal.progress;

import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;

/**
 * Polls for what nothing announces, such as the end of a GPU's work. For a while after each change it keeps the engine's
 * driver from sleeping.
 */
final class Conditions implements Task {
    private static final long BUSY_NANOS = 20_000_000;
    /** Between two claims to have worked, the driver yields. */
    private static final long CLAIM_EVERY_NANOS = 25_000;

    private record Awaited(BooleanSupplier condition, Runnable action) {}

    private final ProgressEngine progress;
    private final ArrayDeque<Awaited> awaited = new ArrayDeque<>(0);
    private boolean scheduled;
    private long changedNanos;
    private long claimedNanos;

    Conditions(ProgressEngine progress) {
        this.progress = progress;
    }

    void add(BooleanSupplier condition, Runnable action) {
        awaited.addLast(new Awaited(condition, action));
        changedNanos = progress.nowNanos();
        if (!scheduled) {
            scheduled = true;
            progress.schedule(this);
        }
    }

    @Override
    public Step step() {
        boolean changed = runDue();
        if (awaited.isEmpty()) {
            scheduled = false;
            return Step.DONE;
        }
        long nowNanos = progress.nowNanos();
        if (changed) {
            changedNanos = nowNanos;
        } else if (nowNanos - changedNanos > BUSY_NANOS || nowNanos - claimedNanos < CLAIM_EVERY_NANOS) {
            return Step.STALLED;
        }
        claimedNanos = nowNanos;
        return Step.WORKED;
    }

    private boolean runDue() {
        boolean changed = false;
        for (int left = awaited.size(); left > 0; left--) {
            Awaited next = awaited.removeFirst();
            try {
                if (next.condition.getAsBoolean()) {
                    changed = true;
                    next.action.run();
                } else {
                    awaited.addLast(next);
                }
            } catch (RuntimeException | Error e) {
                // The others still have to be seen to their end.
                progress.breakDown(e);
            }
        }
        return changed;
    }
}
