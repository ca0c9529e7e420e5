package io.rankwire.testing;

import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Waits for conditions that nothing signals. */
public final class Poll {
    private Poll() {}

    /** Returns once the condition holds, and fails if it does not by the deadline. */
    public static void until(String what, BooleanSupplier condition) {
        if (!within(Transport.DEADLINE, condition)) {
            throw new AssertionError("waited in vain for " + what);
        }
    }

    static boolean within(Duration limit, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > limit.toNanos()) {
                return false;
            }
            try {
                Thread.sleep(1);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new AssertionError("interrupted while polling", e);
            }
        }
        return true;
    }
}
