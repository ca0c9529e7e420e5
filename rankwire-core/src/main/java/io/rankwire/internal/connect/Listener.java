package io.rankwire.internal.connect;

import io.rankwire.internal.codec.Decoder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A listening socket. A caller gets a thread once it has sent something, so a stranger, silent or not, holds nobody up.
 * Callers are limited in number and in time until they are {@linkplain Connection#admit admitted}. Thread-safe.
 */
public final class Listener implements AutoCloseable {
    private static final int BACKLOG = 4096;
    private static final long REST_NANOS = 10_000_000;

    /** Serves a caller on a thread of its own. */
    public interface Handler {
        /** Returns true if it has kept the connection. Otherwise, or if it throws, the listener closes that. */
        boolean serve(Connection caller) throws IOException;
    }

    private final ServerSocketChannel socket;
    private final Selector selector;
    private final PendingConnections pending;
    private volatile @Nullable Thread thread;

    /**
     * Listens on a TCP port or a Unix socket. Callers queue until {@link #start}.
     *
     * @param expectedPeers how many real callers may come at once
     */
    public Listener(SocketAddress address, int expectedPeers) throws IOException {
        this.pending = new PendingConnections(expectedPeers);
        this.socket = openFor(address);
        try {
            socket.bind(address, BACKLOG).configureBlocking(false);
            this.selector = Selector.open();
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
        socket.register(selector, SelectionKey.OP_ACCEPT);
    }

    private static ServerSocketChannel openFor(SocketAddress address) throws IOException {
        if (!(address instanceof InetSocketAddress inet)) {
            return ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        }
        boolean onlyIpv4 = inet.getAddress() instanceof Inet4Address four && !four.isAnyLocalAddress();
        return onlyIpv4 ? ServerSocketChannel.open(StandardProtocolFamily.INET) : ServerSocketChannel.open();
    }

    public int port() {
        return socket.socket().getLocalPort();
    }

    public void start(String threadName, Handler handler) {
        thread = Thread.ofPlatform()
                .name(threadName)
                .daemon()
                .inheritInheritableThreadLocals(false)
                .start(() -> run(handler));
    }

    private void run(Handler handler) {
        while (selector.isOpen()) {
            try {
                // A stray interrupt would keep the selector from ever sleeping.
                boolean _ = Thread.interrupted();
                selector.select(key -> onReady(key, handler), pending.closeOverdue());
            } catch (IOException | UncheckedIOException e) {
                // Descriptors may have run out, until the time limit drops some callers.
                LockSupport.parkNanos(REST_NANOS);
            } catch (ClosedSelectorException closed) {
                return;
            }
        }
    }

    private void onReady(SelectionKey key, Handler handler) {
        if (key.attachment() instanceof Connection caller) {
            key.cancel();
            pending.onSpoken(caller);
            IoThreads.start("rankwire-caller", () -> serve(caller, handler));
        } else {
            accept();
        }
    }

    private void accept() {
        try {
            SocketChannel accepted = socket.accept();
            if (accepted != null) {
                Connection caller = new Connection(accepted, pending);
                pending.add(caller);
                accepted.configureBlocking(false).register(selector, SelectionKey.OP_READ, caller);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void serve(Connection caller, Handler handler) {
        boolean kept = false;
        try {
            caller.configure();
            kept = handler.serve(caller);
        } catch (IOException | Decoder.Malformed stranger) {
            // Port scanners and health checks are no news.
        } finally {
            pending.remove(caller);
            if (!kept) {
                caller.close();
            }
        }
    }

    /** Frees the port, and closes the callers that have not been admitted. */
    @Override
    public void close() {
        try (socket) {
            selector.close();
        } catch (IOException alreadyBroken) {
            // The descriptors are released all the same.
        }
        Thread started = thread;
        if (started != null) {
            IoThreads.join(started);
        }
        pending.closeAll();
    }
}
