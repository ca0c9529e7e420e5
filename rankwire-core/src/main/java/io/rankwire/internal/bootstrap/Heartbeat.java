package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.IoThreads;
import java.util.ArrayList;
import java.util.List;

/**
 * A starting rank's heartbeats. They go between rank 0 and each other rank, so that rank 0 can tell a frozen rank from
 * those that merely wait for it.
 */
final class Heartbeat implements AutoCloseable {
    private static final long INTERVAL_MILLIS = 100;

    private final List<Connection> connections = new ArrayList<>();
    private boolean closed;

    synchronized void add(Connection connection) {
        connections.add(connection);
        if (connections.size() == 1) {
            IoThreads.start("rankwire-start-up-heartbeat", this::beat);
        }
    }

    private synchronized void beat() {
        try {
            while (!closed) {
                connections.forEach(connection -> connection.sendIfAlive(Message.ALIVE.start()));
                wait(INTERVAL_MILLIS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Nothing is written after this, so endpoints can take the sockets over. */
    @Override
    public synchronized void close() {
        closed = true;
        notifyAll();
    }
}
