package io.rankwire.internal.engine;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.LongSupplier;

/** The waits on one engine that have lasted long enough to sleep. */
final class Waits {
    final Set<Wait> sleeping = new LinkedHashSet<>();

    private final LongSupplier clock;
    private int untimed;
    private long changedNanos;

    /** Changes whenever the set of untimed waits does. */
    long epoch;

    Waits(LongSupplier clock) {
        this.clock = clock;
    }

    void add(Wait wait) {
        sleeping.add(wait);
        count(wait, 1);
    }

    void remove(Wait wait) {
        if (sleeping.remove(wait)) {
            count(wait, -1);
        }
    }

    private void count(Wait wait, int change) {
        if (wait.isUntimed()) {
            untimed += change;
            epoch++;
            changedNanos = clock.getAsLong();
        }
    }

    long quietNanos() {
        return untimed == 0 ? 0 : clock.getAsLong() - changedNanos;
    }

    void convict(String report) {
        // Ranks pass on a verdict that names their epoch, so it must change even if nobody waits.
        epoch++;
        for (Wait wait : sleeping.stream().filter(Wait::isUntimed).toList()) {
            remove(wait);
            wait.convict(report);
        }
    }
}
