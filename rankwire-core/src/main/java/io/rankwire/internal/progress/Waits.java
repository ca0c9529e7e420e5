package io.rankwire.internal.progress;

import io.rankwire.internal.error.Failure;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** The waits on one rank that have lasted long enough to sleep. */
public final class Waits {
    private final Set<Wait> sleeping = new LinkedHashSet<>();
    /** Those that await any of many completions, and so are woken by each end instead of watching them all. */
    private final Set<Wait> awaitingAny = new HashSet<>();

    private final LongSupplier clock;
    private int untimed;
    private long changedNanos;
    private long epoch;

    /** Whether {@link #wakeThoseAwaitingAny} has anything to do. */
    boolean anySleeper;

    Waits(LongSupplier clock) {
        this.clock = clock;
    }

    public Collection<Wait> sleeping() {
        return Collections.unmodifiableSet(sleeping);
    }

    void add(Wait wait) {
        sleeping.add(wait);
        if (wait.awaited().size() > Wait.FIRST_LOOK) {
            awaitingAny.add(wait);
        } else {
            own(wait).forEach(completion -> completion.watch(wait));
        }
        count(wait, 1);
    }

    void remove(Wait wait) {
        if (sleeping.remove(wait)) {
            if (!awaitingAny.remove(wait)) {
                own(wait).forEach(completion -> completion.unwatch(wait));
            }
            count(wait, -1);
        }
    }

    /** A wait may span several worlds, and each has its own lock. */
    private Stream<? extends Completion> own(Wait wait) {
        return wait.awaited().stream().filter(completion -> completion.progress.waits.equals(this));
    }

    private void count(Wait wait, int change) {
        anySleeper = !awaitingAny.isEmpty();
        if (wait.isUntimed()) {
            untimed += change;
            epoch++;
            changedNanos = clock.getAsLong();
        }
    }

    void wakeThoseAwaitingAny() {
        awaitingAny.forEach(Wait::run);
    }

    /** Returns a number that changes whenever the set of untimed waits does. */
    public long epoch() {
        return epoch;
    }

    /** Returns for how long the same untimed waits have been pending, or 0 if there are none. */
    public long quietNanos() {
        return untimed == 0 ? 0 : clock.getAsLong() - changedNanos;
    }

    /** Makes the untimed waits throw the report of a deadlock. */
    public void convict(String report) {
        // Ranks pass on a verdict that names their epoch, so it must change even if nobody waits.
        epoch++;
        for (Wait wait : sleeping.stream().filter(Wait::isUntimed).toList()) {
            fail(wait, new Failure.Deadlock(report));
        }
    }

    /** Makes a wait throw. What it waits for stays live. */
    public void fail(Wait wait, Failure failure) {
        remove(wait);
        wait.fail(failure);
    }
}
