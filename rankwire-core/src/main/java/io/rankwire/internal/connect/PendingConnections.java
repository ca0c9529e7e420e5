package io.rankwire.internal.connect;

import java.io.Closeable;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.TimeUnit;

/**
 * The connections to one listener that have not yet proved themselves. It closes those that take too long in all, and
 * makes room for a new one by closing an old one, so that a flood costs a bounded number of descriptors and shuts nobody
 * out. A real caller that is closed this way calls again.
 *
 * <p>Any thread may call it. A connection is closed on the calling thread with this object's monitor held, so its
 * {@code close} must not block. It may call {@link #remove}.
 */
public final class PendingConnections {
    /** How many may wait besides the expected peers. */
    public static final int SPARE_PLACES = 256;

    /** How long a connection has from being accepted to being proved. */
    public static final long LIMIT_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final int places;

    // Each holds when its connections were accepted.
    private final SequencedMap<Closeable, Long> silent = new LinkedHashMap<>();
    private final SequencedMap<Closeable, Long> greeted = new LinkedHashMap<>();

    /** Leaves room for the real peers that may call at once, so that they never push each other out. */
    public PendingConnections(int expectedPeers) {
        this.places = SPARE_PLACES + expectedPeers;
    }

    /** Takes a connection that has just been accepted. */
    public synchronized void add(Closeable connection) {
        if (silent.size() + greeted.size() >= places) {
            // The larger kind gives way, so a flood of one kind leaves half the places to the other.
            close((silent.size() >= greeted.size() ? silent : greeted)
                    .pollFirstEntry()
                    .getKey());
        }
        silent.put(connection, System.nanoTime());
    }

    /** Notes that a connection has sent a valid first message, which shields it from a flood of idle ones. */
    public synchronized void onGreeted(Closeable connection) {
        Long acceptedNanos = silent.remove(connection);
        if (acceptedNanos != null) {
            greeted.put(connection, acceptedNanos);
        }
    }

    /** Forgets a connection that is proved or has ended. Returns false if it was not here, and so may be closed. */
    public synchronized boolean remove(Closeable connection) {
        return silent.remove(connection) != null || greeted.remove(connection) != null;
    }

    /**
     * Closes the connections whose time is up.
     *
     * @return the milliseconds until this should be called again, or 0 for never, as selectors and sockets take it
     */
    public synchronized int closeOverdue() {
        if (silent.isEmpty() && greeted.isEmpty()) {
            return 0;
        }
        long leftNanos = Math.min(closeOverdue(silent), closeOverdue(greeted));
        return (int) TimeUnit.NANOSECONDS.toMillis(leftNanos) + 1;
    }

    private static long closeOverdue(Map<Closeable, Long> connections) {
        long nowNanos = System.nanoTime();
        long soonestNanos = LIMIT_NANOS;
        for (Closeable connection : connections.keySet().toArray(new Closeable[0])) {
            long leftNanos = LIMIT_NANOS - (nowNanos - connections.getOrDefault(connection, nowNanos));
            if (leftNanos > 0) {
                soonestNanos = Math.min(soonestNanos, leftNanos);
            } else {
                connections.remove(connection);
                close(connection);
            }
        }
        return soonestNanos;
    }

    /** Closes all that are pending. */
    public synchronized void closeAll() {
        while (!silent.isEmpty() || !greeted.isEmpty()) {
            close((silent.isEmpty() ? greeted : silent).pollFirstEntry().getKey());
        }
    }

    private static void close(Closeable connection) {
        try {
            connection.close();
        } catch (IOException alreadyBroken) {
            // The descriptor is released all the same.
        }
    }
}
