package io.rankwire.internal.diagnose;

import io.rankwire.internal.diagnose.Snapshot.Traffic;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/** Who waits on whom, as a set of snapshots tells it. */
final class WaitGraph {
    private static final Traffic NONE = new Traffic(0, "", 0, 0, 0, 0, false, "");

    private WaitGraph() {}

    /**
     * Returns the largest set of candidates that wait only on each other, with nothing in flight between a rank and those
     * it waits on. Matching frame counts at both ends make snapshots from different moments one consistent picture.
     */
    static NavigableMap<Integer, Snapshot> closedSet(Collection<Snapshot> snapshots, Predicate<Snapshot> candidate) {
        NavigableMap<Integer, Snapshot> set = new TreeMap<>();
        Map<List<Integer>, Traffic> traffic = new HashMap<>();
        for (Snapshot snapshot : snapshots) {
            if (candidate.test(snapshot) && !snapshot.blockers().isEmpty()) {
                set.put(snapshot.rank(), snapshot);
                snapshot.peers().forEach(t -> traffic.put(List.of(snapshot.rank(), t.peer()), t));
            }
        }
        Predicate<Snapshot> mayBeFreed = snapshot -> snapshot.blockers().stream()
                .anyMatch(blocker -> !set.containsKey(blocker)
                        || inFlight(
                                traffic.getOrDefault(List.of(snapshot.rank(), blocker), NONE),
                                traffic.getOrDefault(List.of(blocker, snapshot.rank()), NONE)));
        boolean shrunk = true;
        while (shrunk) {
            shrunk = set.values().removeIf(mayBeFreed);
        }
        return set;
    }

    private static boolean inFlight(Traffic a, Traffic b) {
        return a.busy() || b.busy() || a.framesSent() != b.framesReceived() || b.framesSent() != a.framesReceived();
    }

    /** Returns the ranks of one cycle in a closed set, each waiting on the next and the last on the first. */
    static List<Integer> cycle(NavigableMap<Integer, Snapshot> closedSet) {
        Set<Integer> path = new LinkedHashSet<>();
        Snapshot at = closedSet.firstEntry().getValue();
        while (path.add(at.rank())) {
            Snapshot from = at;
            at = from.blockers().stream()
                    .filter(blocker -> blocker != from.rank())
                    .findFirst()
                    .map(closedSet::get)
                    .orElse(from);
        }
        List<Integer> walk = new ArrayList<>(path);
        return walk.subList(walk.indexOf(at.rank()), walk.size());
    }
}
