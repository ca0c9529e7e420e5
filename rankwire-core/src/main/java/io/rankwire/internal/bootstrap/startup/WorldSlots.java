package io.rankwire.internal.bootstrap.startup;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Numbers the worlds that this process has open in a launcher's store. Ranks that open and close their worlds in the same
 * order get the same numbers.
 */
final class WorldSlots {
    /** Each is a number and a place. A record as the key would cost a rank 25 ms, to link its hashCode. */
    private static final Set<String> TAKEN = ConcurrentHashMap.newKeySet();

    private WorldSlots() {}

    /** Returns the lowest free number, which is held until the resources close. */
    static int take(String place, Resources resources) {
        for (int number = 0; ; number++) {
            String slot = number + " " + place;
            if (TAKEN.add(slot)) {
                resources.add(() -> TAKEN.remove(slot));
                return number;
            }
        }
    }
}
