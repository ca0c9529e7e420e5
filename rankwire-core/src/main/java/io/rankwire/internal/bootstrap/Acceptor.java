package io.rankwire.internal.bootstrap;

import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.connect.PendingConnections;
import io.rankwire.internal.progress.EventSelector;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A listener for a protocol of PyTorch's, which gives each connection a thread. Connections that have not identified
 * themselves are limited in number and in time. Thread-safe.
 */
public final class Acceptor implements AutoCloseable {
    private static final long RETRY_NANOS = 10_000_000;

    /** Serves a connection, which is closed if this throws. */
    public interface Handler {
        void serve(SocketChannel connection) throws IOException;
    }

    private final ServerSocketChannel listener;
    private final PendingConnections pending;

    /** Held by the thread that accepts, which keeps the port in use until it has noticed a close. */
    private final ReentrantLock accepting = new ReentrantLock();

    /** Listens. Connections queue until {@link #start}. */
    public Acceptor(InetSocketAddress address, int expectedPeers) throws IOException {
        this.pending = new PendingConnections(expectedPeers);
        this.listener = ServerSocketChannel.open(
                address.getAddress() instanceof Inet4Address
                        ? StandardProtocolFamily.INET
                        : StandardProtocolFamily.INET6);
        try {
            listener.bind(address, 2 * (PendingConnections.SPARE_PLACES + expectedPeers));
        } catch (IOException e) {
            listener.close();
            throw e;
        }
    }

    public int port() {
        return listener.socket().getLocalPort();
    }

    public boolean isOpen() {
        return listener.isOpen();
    }

    public void start(String threadName, Handler handler) {
        IoThreads.start(threadName, () -> {
            accepting.lock();
            try {
                acceptAll(threadName, handler);
            } finally {
                accepting.unlock();
            }
        });
    }

    private void acceptAll(String threadName, Handler handler) {
        while (listener.isOpen()) {
            try {
                SocketChannel connection = accept();
                IoThreads.start(threadName, () -> serve(connection, handler));
            } catch (SocketTimeoutException due) {
                // The next round closes what is overdue.
            } catch (IOException closedOrOutOfDescriptors) {
                LockSupport.parkNanos(listener.isOpen() ? RETRY_NANOS : 0);
            }
        }
    }

    private SocketChannel accept() throws IOException {
        listener.socket().setSoTimeout(pending.closeOverdue());
        Socket socket = listener.socket().accept();
        pending.add(socket.getChannel());
        // PyTorch speaks first and may not call twice, so idle connections must not push it out before its thread runs.
        if (socket.getInputStream().available() > 0) {
            pending.onGreeted(socket.getChannel());
        }
        return socket.getChannel();
    }

    private void serve(SocketChannel connection, Handler handler) {
        try {
            connection.socket().setTcpNoDelay(true);
            handler.serve(connection);
        } catch (IOException e) {
            EventSelector.hangUp(connection);
        } finally {
            pending.remove(connection);
        }
    }

    /** Frees a connection from the limits. Throws if they have closed it already. */
    public void onIdentified(SocketChannel connection) throws IOException {
        if (!pending.remove(connection)) {
            throw new IOException("it took too long");
        }
    }

    /** Closes the connections that have not identified themselves too. */
    @Override
    public void close() {
        try {
            listener.close();
        } catch (IOException alreadyBroken) {
            // The port is released all the same.
        }
        accepting.lock();
        try {
            pending.closeAll();
        } finally {
            accepting.unlock();
        }
    }
}
