package io.rankwire.internal.engine;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A group's collectives that are under way, oldest first. They are their own nodes, so any can end in constant time. */
final class PendingCollectives {
    private @Nullable Collective newest;

    boolean isEmpty() {
        return newest == null;
    }

    void add(Collective collective) {
        collective.older = newest;
        if (newest != null) {
            newest.newer = collective;
        }
        newest = collective;
    }

    /** Does nothing for one that was never added. */
    void remove(Collective collective) {
        if (collective.newer != null) {
            collective.newer.older = collective.older;
        } else if (collective.equals(newest)) {
            newest = collective.older;
        }
        if (collective.older != null) {
            collective.older.newer = collective.newer;
        }
        collective.older = null;
        collective.newer = null;
    }

    /** Returns a copy, which stays as it is while they end. */
    List<Collective> list() {
        List<Collective> all = new ArrayList<>();
        for (Collective collective = newest; collective != null; collective = collective.older) {
            all.add(collective);
        }
        return all.reversed();
    }
}
