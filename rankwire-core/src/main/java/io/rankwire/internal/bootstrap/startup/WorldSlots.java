package io.rankwire.internal.bootstrap.startup;

import java.util.HashSet;
import java.util.Set;

/**
 * Numbers the worlds that this process has open in a launcher's store. Ranks that open and close their worlds in the same
 * order get the same numbers.
 */
final class WorldSlots {
    private record Slot(String place, int number) implements AutoCloseable {
        @Override
        public void close() {
            synchronized (TAKEN) {
                TAKEN.remove(this);
            }
        }
    }

    private static final Set<Slot> TAKEN = new HashSet<>();

    private WorldSlots() {}

    /** Returns the lowest free number, which is held until the resources close. */
    static int take(String place, Resources resources) {
        synchronized (TAKEN) {
            int number = 0;
            while (!TAKEN.add(new Slot(place, number))) {
                number++;
            }
            return resources.add(new Slot(place, number)).number;
        }
    }
}
