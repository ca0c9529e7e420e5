package io.rankwire.gloo.internal.wire;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the connections to one peer that need attention, so that a poll costs nothing for the groups that are idle. */
final class ConnectionPoller {
    private final List<Connection> due = new ArrayList<>();
    private final Set<Connection> connected = new HashSet<>();
    /** One socket is cheaper to read than to select, so this is made for the second. */
    private @Nullable Selector selector;

    void add(Connection connection) throws IOException {
        if (selector == null && !connected.isEmpty()) {
            selector = Selector.open();
            for (Connection earlier : connected) {
                earlier.register(selector);
            }
        }
        if (selector != null) {
            connection.register(selector);
        }
        connected.add(connection);
        mark(connection);
    }

    void remove(Connection connection) {
        connected.remove(connection);
    }

    /** Has a connection polled and flushed until it has nothing left to do. */
    void mark(Connection connection) {
        if (!connection.isDue) {
            connection.isDue = true;
            due.add(connection);
        }
    }

    /** Returns whether anything moved. */
    boolean poll() {
        markReadable();
        boolean worked = false;
        for (int i = 0; i < due.size(); i++) {
            worked |= due.get(i).poll();
        }
        if (selector != null) {
            due.removeIf(Connection::leaveIfSettled);
        }
        return worked;
    }

    private void markReadable() {
        try {
            if (selector != null) {
                selector.selectNow(key -> mark((Connection) key.attachment()));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns false if something is left to write, or to tell the engine. */
    boolean flush() {
        boolean done = true;
        for (int i = 0; i < due.size(); i++) {
            done &= due.get(i).flush();
        }
        return done;
    }

    void armWakeUp() {
        due.forEach(Connection::armWakeUp);
    }

    void close() {
        try {
            if (selector != null) {
                selector.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
