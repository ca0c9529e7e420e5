package io.rankwire.internal.store;

import io.rankwire.internal.connect.PendingConnections;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The listening socket, and the one daemon thread that owns it and all the connections. */
final class StoreServer implements Runnable {
    private static final int BACKLOG = 4096;
    private static final int READ_BYTES = 64 << 10;
    private static final long REST_NANOS = 100_000_000;
    private static final long CLOSING_POLL_MILLIS = 10;

    /** Between batches, those accepted get their turn, and the selector frees the descriptors of those closed. */
    private static final int ACCEPTS_PER_POLL = 16;

    private final ServerSocketChannel listener;
    private final Selector selector;
    private final SelectionKey accepting;
    private final int port;
    private final Security security;
    private final PendingConnections pending = new PendingConnections(0);
    private final StoreService service = new StoreService();
    private final ByteBuffer scratch = ByteBuffer.allocate(READ_BYTES);
    private final Thread thread;
    private volatile boolean closing;

    /** When to accept again after a failure, or null. */
    private @Nullable Deadline restEnd;

    private StoreServer(ServerSocketChannel listener, Selector selector, Security security) throws IOException {
        this.listener = listener;
        this.selector = selector;
        this.accepting = listener.register(selector, SelectionKey.OP_ACCEPT);
        this.port = ((InetSocketAddress) listener.getLocalAddress()).getPort();
        this.security = security;
        this.thread = new Thread(null, this, "rankwire-store-".concat(Integer.toString(port)), 0, false);
        thread.setDaemon(true);
    }

    static StoreServer start(Endpoint endpoint, Security security) {
        InetSocketAddress address = endpoint.listeningAddress();
        if (security.token() == null
                && !security.trustedNetwork()
                && !address.getAddress().isLoopbackAddress()) {
            throw new Failure("cannot host a store on " + endpoint + ": it would listen beyond loopback"
                    + " without a token, so whoever can reach the port could read and change it. Give it a token or a"
                    + " loopback address. PyTorch's clients know no token: for those on other hosts, set"
                    + " RANKWIRE_TRUSTED_NETWORK=true if you trust everybody on the network");
        }
        ServerSocketChannel listener = null;
        Selector selector = null;
        StoreServer server;
        try {
            listener = ServerSocketChannel.open();
            listener.setOption(StandardSocketOptions.SO_REUSEADDR, true);
            listener.bind(address, BACKLOG).configureBlocking(false);
            selector = Selector.open();
            server = new StoreServer(listener, selector, security);
        } catch (IOException | UnsupportedAddressTypeException e) {
            Sockets.closeQuietly(selector);
            Sockets.closeQuietly(listener);
            throw new Failure("cannot host a store on " + endpoint + ": " + explain(e, address), e);
        }
        server.thread.start();
        return server;
    }

    private static String explain(Exception failure, InetSocketAddress address) {
        if (!(failure instanceof BindException)) {
            return failure.toString();
        }
        if (!Endpoint.isOnThisMachine(address.getAddress())) {
            return "that is not an address of this machine; host the store on the machine that has it";
        }
        // The system's wording follows the locale, so the usual cause is assumed unless the port rules it out.
        if (address.getPort() < 1024) {
            return failure.getMessage() + "; choose a free port from 1024 up";
        }
        return "port " + address.getPort() + " is already in use; stop the job that holds it, or choose another port"
                + " (MASTER_PORT)";
    }

    int port() {
        return port;
    }

    @Override
    public void run() {
        try {
            while (!closing) {
                if (restEnd != null && restEnd.hasPassed()) {
                    restEnd = null;
                    accepting.interestOps(SelectionKey.OP_ACCEPT);
                }
                int millis = pending.closeOverdue();
                poll(restEnd == null ? millis : restEnd.remainingMillis());
            }
            listener.close();
            // Requests that have already arrived may be owed a reply too.
            poll(1);
            Deadline deadline = Deadline.afterNanos(Deadline.GRACE_NANOS);
            while (owesSomething() && !deadline.hasPassed()) {
                poll(CLOSING_POLL_MILLIS);
            }
        } catch (IOException e) {
            Warnings.log("the store server on port " + port + " has failed: " + e);
        } finally {
            for (ServerConnection connection : connections()) {
                connection.close();
            }
            Sockets.closeQuietly(listener);
            Sockets.closeQuietly(selector);
        }
    }

    private void poll(long timeoutMillis) throws IOException {
        // Only close() stops this thread, and a stray interrupt would keep the selector from ever sleeping.
        boolean _ = Thread.interrupted();
        selector.select(timeoutMillis);
        for (SelectionKey key : selector.selectedKeys()) {
            if (!key.isValid()) {
                continue;
            }
            if (key.attachment() instanceof ServerConnection connection) {
                connection.advance(scratch);
            } else {
                acceptSome();
            }
        }
        selector.selectedKeys().clear();
    }

    private void acceptSome() {
        try {
            SocketChannel channel;
            for (int count = 0; count < ACCEPTS_PER_POLL && (channel = listener.accept()) != null; count++) {
                register(channel);
            }
        } catch (IOException e) {
            // Descriptors have probably run out. The listener stays ready, so rest rather than spin.
            accepting.interestOps(0);
            restEnd = Deadline.afterNanos(REST_NANOS);
        }
    }

    private void register(SocketChannel channel) {
        try {
            Sockets.configure(channel);
            SelectionKey key = channel.register(selector, SelectionKey.OP_READ);
            ServerConnection connection = new ServerConnection(channel, key, service, security, pending);
            key.attach(connection);
            pending.add(connection);
        } catch (IOException e) {
            Sockets.closeQuietly(channel);
        }
    }

    private boolean owesSomething() {
        for (ServerConnection connection : connections()) {
            if (connection.isOwedSomething()) {
                return true;
            }
        }
        return false;
    }

    private List<ServerConnection> connections() {
        List<ServerConnection> connections = new ArrayList<>();
        for (SelectionKey key : selector.keys()) {
            if (key.isValid() && key.attachment() instanceof ServerConnection connection) {
                connections.add(connection);
            }
        }
        return connections;
    }

    /** Delivers what clients are owed, for a bounded time, and returns once the port is free. */
    void close() {
        closing = true;
        selector.wakeup();
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
