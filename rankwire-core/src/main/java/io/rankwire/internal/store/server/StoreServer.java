package io.rankwire.internal.store.server;

import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.connect.Listener;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.wire.StoreOptions;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A TCP store's server. Its listener admits the clients, and one daemon thread then serves them all. */
public final class StoreServer {
    private static final int READ_BYTES = 64 << 10;
    private static final long CLOSING_POLL_MILLIS = 10;

    private final Listener listener;
    private final Selector selector;
    private final int port;
    private final Admission admission;
    private final StoreService service = new StoreService();
    private final ByteBuffer scratch = ByteBuffer.allocate(READ_BYTES);
    private final Thread thread;

    /** Set under this object's monitor, so that no connection arrives afterwards. */
    private volatile boolean closing;

    private StoreServer(InetSocketAddress address, Admission admission) throws IOException {
        this.listener = new Listener(address, 0);
        try {
            this.selector = Selector.open();
        } catch (IOException e) {
            listener.close();
            throw e;
        }
        this.port = listener.port();
        this.admission = admission;
        this.thread = new Thread(null, this::run, "rankwire-store-" + port, 0, false);
        thread.setDaemon(true);
    }

    public static StoreServer start(StoreOptions options, Consumer<String> onRefusal) {
        InetSocketAddress address = options.address().listeningAddress();
        String cannotHost = "cannot host a store on " + options.address() + ": ";
        if (options.secret() == null
                && !options.trustedNetwork()
                && !address.getAddress().isLoopbackAddress()) {
            throw new Failure(cannotHost + "it would listen beyond loopback"
                    + " without a token, so whoever can reach the port could read and change it. Give it a token or a"
                    + " loopback address. PyTorch's clients know no token: for those on other hosts, set"
                    + " RANKWIRE_TRUSTED_NETWORK=true if you trust everybody on the network");
        }
        try {
            StoreServer server = new StoreServer(address, new Admission(options.handshake(), onRefusal));
            server.thread.start();
            server.listener.start("rankwire-store-listener", server::serve);
            return server;
        } catch (IOException | UnsupportedAddressTypeException e) {
            throw new Failure(cannotHost + explain(e, address), e);
        }
    }

    private static String explain(Exception failure, InetSocketAddress address) {
        if (!(failure instanceof BindException)) {
            return failure.toString();
        }
        if (!Addresses.isOfThisHost(address.getAddress())) {
            return "that is not an address of this machine; host the store on the machine that has it";
        }
        // The system's wording follows the locale, so the usual cause is assumed unless the port rules it out.
        if (address.getPort() < 1024) {
            return failure.getMessage() + "; choose a free port from 1024 up";
        }
        return "port " + address.getPort() + " is already in use; stop the job that holds it, or choose another port"
                + " (MASTER_PORT)";
    }

    public int port() {
        return port;
    }

    /** Serves a caller of this server's listener, or of another, as a {@link Listener.Handler}. */
    public boolean serve(Connection caller) throws IOException {
        return admission.admits(caller) && adopt(caller);
    }

    private synchronized boolean adopt(Connection admitted) throws IOException {
        if (!closing) {
            new ServerConnection(admitted, selector, service).start();
        }
        return !closing;
    }

    private synchronized void stopAdopting() {
        closing = true;
    }

    private void run() {
        try (selector) {
            try {
                while (!closing) {
                    poll(0);
                }
                deliverWhatIsOwed();
            } finally {
                stopAdopting();
                connections().forEach(ServerConnection::close);
            }
        } catch (IOException e) {
            Warnings.log("the store server on port " + port + " has failed: " + e);
        }
    }

    private void deliverWhatIsOwed() throws IOException {
        // Requests that have already arrived may be owed a reply too.
        poll(1);
        Deadline deadline = Deadline.afterNanos(Deadline.GRACE_NANOS);
        while (connections().anyMatch(ServerConnection::isOwedSomething) && !deadline.hasPassed()) {
            poll(CLOSING_POLL_MILLIS);
        }
    }

    private void poll(long timeoutMillis) throws IOException {
        // Only close() stops this thread, and a stray interrupt would keep the selector from ever sleeping.
        boolean _ = Thread.interrupted();
        selector.select(key -> ((ServerConnection) key.attachment()).advance(scratch), timeoutMillis);
    }

    private Stream<ServerConnection> connections() {
        return selector.keys().stream().filter(SelectionKey::isValid).map(key -> (ServerConnection) key.attachment());
    }

    /** Delivers what clients are owed, for a bounded time, and returns once the port is free. */
    public void close() {
        listener.close();
        stopAdopting();
        selector.wakeup();
        IoThreads.join(thread);
    }
}
