package io.rankwire.internal.connect;

import io.rankwire.internal.os.RunningClock;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.TimeUnit;

/**
 * The callers of one {@link Listener} that have not yet proved themselves. It closes those that take too long in all, and
 * makes room for a new one by closing an old one, so that a flood costs a bounded number of descriptors and shuts nobody
 * out. A real caller that is closed this way calls again. Thread-safe.
 */
public final class PendingConnections {
    /** How many may wait besides the expected peers. */
    public static final int SPARE_PLACES = 256;

    /** How long a connection has from being accepted to being proved. */
    public static final long LIMIT_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final int places;

    // Each holds when its connections were accepted.
    private final SequencedMap<Connection, Long> silent = new LinkedHashMap<>();
    private final SequencedMap<Connection, Long> speaking = new LinkedHashMap<>();

    /** Leaves room for the real peers that may call at once, so that they never push each other out. */
    PendingConnections(int expectedPeers) {
        this.places = SPARE_PLACES + expectedPeers;
    }

    /** Takes a connection that has just been accepted. */
    synchronized void add(Connection connection) {
        if (silent.size() + speaking.size() >= places) {
            // The larger kind gives way, so a flood of one kind leaves half the places to the other.
            closeOldest(silent.size() >= speaking.size() ? silent : speaking);
        }
        silent.put(connection, RunningClock.nanoTime());
    }

    /** Notes that a connection has begun its handshake, which shields it from a flood of idle ones. */
    synchronized void onSpoken(Connection connection) {
        Long acceptedNanos = silent.remove(connection);
        if (acceptedNanos != null) {
            speaking.put(connection, acceptedNanos);
        }
    }

    /** Forgets a connection that is proved or has ended. Returns false if a limit has closed it. */
    synchronized boolean remove(Connection connection) {
        return speaking.remove(connection) != null;
    }

    /** Closes the connections whose time is up. Returns the milliseconds until the next look, or 0 for never. */
    synchronized long closeOverdue() {
        if (silent.isEmpty() && speaking.isEmpty()) {
            return 0;
        }
        return TimeUnit.NANOSECONDS.toMillis(Math.min(closeOverdue(silent), closeOverdue(speaking))) + 1;
    }

    private static long closeOverdue(Map<Connection, Long> connections) {
        long nowNanos = RunningClock.nanoTime();
        long soonestNanos = RunningClock.SLICE_NANOS;
        for (var entries = connections.entrySet().iterator(); entries.hasNext(); ) {
            Map.Entry<Connection, Long> entry = entries.next();
            long leftNanos = LIMIT_NANOS - (nowNanos - entry.getValue());
            if (leftNanos > 0) {
                soonestNanos = Math.min(soonestNanos, leftNanos);
            } else {
                entry.getKey().close();
                entries.remove();
            }
        }
        return soonestNanos;
    }

    synchronized void closeAll() {
        while (!silent.isEmpty() || !speaking.isEmpty()) {
            closeOldest(silent.isEmpty() ? speaking : silent);
        }
    }

    private static void closeOldest(SequencedMap<Connection, Long> connections) {
        connections.pollFirstEntry().getKey().close();
    }
}
