package io.rankwire.internal.store.client;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.StoreBackend;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Lends a store's connections to threads. Replies carry no id, so each exchange needs a connection to itself: a lone
 * thread always uses the same one, brief exchanges share a few, and each wait gets its own. The monitor guards the
 * fields and is never held during I/O.
 */
final class ConnectionPool {
    private static final int SHARED_CONNECTIONS = 4;

    /** Requests and their replies, after which the connection is as it was found. */
    interface Exchange<T extends @Nullable Object> {
        T run(ClientConnection connection) throws IOException;
    }

    private final StoreDialer dialer;
    private final Semaphore turns = new Semaphore(SHARED_CONNECTIONS);
    private final Set<ClientConnection> all = new HashSet<>();
    private final ArrayDeque<ClientConnection> idle = new ArrayDeque<>();
    private boolean closed;

    /** Final once set, since a server that appears on the same port later is another store. */
    private @Nullable IOException loss;

    ConnectionPool(StoreDialer dialer, ClientConnection first) {
        this.dialer = dialer;
        all.add(first);
        idle.add(first);
    }

    /** Runs an exchange that the server answers at once. */
    <T extends @Nullable Object> T brief(Deadline deadline, Exchange<T> exchange) {
        return brief(deadline, exchange, null);
    }

    /**
     * Runs an exchange that the server answers at once, or refuses by hanging up.
     *
     * @param diagnosis run on a new connection after a hang-up; it throws the reason, if it finds one
     */
    <T extends @Nullable Object> T brief(Deadline deadline, Exchange<T> exchange, @Nullable Exchange<?> diagnosis) {
        takeTurn(deadline.withGrace());
        try {
            return lengthy(deadline, exchange, diagnosis);
        } finally {
            turns.release();
        }
    }

    /** Like {@link #brief}, for an exchange that waits. */
    <T extends @Nullable Object> T lengthy(Deadline deadline, Exchange<T> exchange, @Nullable Exchange<?> diagnosis) {
        try {
            return run(deadline, exchange);
        } catch (IOException e) {
            if (diagnosis != null && !StoreDialer.isSilence(e) && !(e instanceof ProtocolException)) {
                diagnose(diagnosis);
            }
            throw failure(e, deadline);
        }
    }

    private void takeTurn(Deadline deadline) {
        if (!deadline.acquire(turns)) {
            throw failure(
                    Thread.currentThread().isInterrupted()
                            ? new InterruptedIOException()
                            : new SocketTimeoutException(),
                    deadline);
        }
    }

    private <T extends @Nullable Object> T run(Deadline deadline, Exchange<T> exchange) throws IOException {
        ClientConnection connection = borrow(deadline);
        boolean reusable = false;
        try {
            connection.until(deadline.withGrace());
            T result = exchange.run(connection);
            reusable = true;
            return result;
        } finally {
            giveBack(connection, reusable);
        }
    }

    private void diagnose(Exchange<?> diagnosis) {
        try {
            var _ = run(Deadline.afterNanos(Deadline.GRACE_NANOS), diagnosis);
        } catch (IOException ignored) {
            // So the server is gone, which the first failure already says.
        }
    }

    private ClientConnection borrow(Deadline deadline) throws IOException {
        synchronized (this) {
            ensureUsable();
            if (!idle.isEmpty()) {
                return idle.pop();
            }
        }
        ClientConnection connection = dial(deadline);
        synchronized (this) {
            if (closed || loss != null) {
                connection.close();
                ensureUsable();
            }
            all.add(connection);
        }
        return connection;
    }

    /** Only a refusal shows that the server is gone. This process may be out of descriptors or ports, for now. */
    private ClientConnection dial(Deadline deadline) throws IOException {
        try {
            return dialer.dial(deadline.withGrace());
        } catch (IOException e) {
            if (StoreDialer.isRefusal(e) || StoreDialer.isSilence(e) || e instanceof ProtocolException) {
                throw e;
            }
            throw new Failure("cannot make another connection to " + this + ": " + e.getMessage(), e);
        }
    }

    private synchronized void giveBack(ClientConnection connection, boolean reusable) {
        if (reusable && connection.isOpen() && !closed && idle.size() < SHARED_CONNECTIONS) {
            idle.push(connection);
        } else {
            all.remove(connection);
            connection.close();
        }
    }

    private synchronized void ensureUsable() {
        if (closed) {
            throw StoreBackend.closed(this);
        }
        if (loss != null) {
            throw lost(loss);
        }
    }

    private synchronized RuntimeException failure(IOException cause, Deadline deadline) {
        if (closed) {
            return StoreBackend.closed(this);
        }
        if (cause instanceof ProtocolException) {
            return new Failure("cannot accept a reply from " + this + ": " + cause.getMessage(), cause);
        }
        if (!StoreDialer.isSilence(cause)) {
            loss = loss == null ? cause : loss;
            return lost(loss);
        }
        if (cause instanceof InterruptedIOException && !(cause instanceof SocketTimeoutException)) {
            return Deadline.interrupted(this);
        }
        return new Failure.Timeout(
                this + " did not answer in " + deadline + "; its process may be stopped, or the network cut");
    }

    private Failure lost(IOException cause) {
        return new Failure(
                "lost " + this + " (" + Objects.requireNonNullElse(cause.getMessage(), "the connection has ended")
                        + "); the process that hosts it has closed it or died",
                cause);
    }

    void close() {
        List<ClientConnection> connections;
        synchronized (this) {
            closed = true;
            connections = new ArrayList<>(all);
            all.clear();
            idle.clear();
        }
        for (ClientConnection connection : connections) {
            connection.close();
        }
    }

    @Override
    public String toString() {
        return dialer.toString();
    }
}
