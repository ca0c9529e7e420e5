package io.rankwire.store;

import io.rankwire.RankwireException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.client.TcpBackend;
import io.rankwire.internal.store.server.StoreServer;
import io.rankwire.internal.store.wire.StoreAddress;
import io.rankwire.internal.store.wire.StoreOptions;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A store that one process hosts and others reach over TCP. It speaks the protocol of PyTorch's {@code TCPStore}, so
 * either end may be Python.
 *
 * {@snippet :
 * TcpStore.Builder builder = TcpStore.builder("127.0.0.1", 29500);
 * try (TcpStore store = rank == 0 ? builder.host() : builder.connect()) {
 *     store.set("greeting/" + rank, "hello");
 * }
 * }
 *
 * <p>The data lives as long as the host's store is open. After that, a client's calls throw {@link RankwireException}.
 */
public final class TcpStore extends StoreView implements Store {
    private final TcpBackend backend;

    private TcpStore(TcpBackend backend, Duration timeout) {
        super(backend, timeout);
        this.backend = backend;
    }

    /**
     * Starts to describe a store.
     *
     * @param host a name, or an IPv4 or IPv6 address; the latter with or without brackets
     * @param port the server's port; with 0, {@link Builder#host} picks a free one
     */
    public static Builder builder(String host, int port) {
        if (Arguments.present(host, "host").isBlank()) {
            throw new IllegalArgumentException("host is empty");
        }
        if (port < 0 || port > 65_535) {
            throw new IllegalArgumentException("port must be from 0 to 65535, but is " + port);
        }
        return new Builder(new StoreAddress(host.strip(), port));
    }

    /** Returns the port on which the server listens. */
    public int port() {
        return backend.serverAddress().getPort();
    }

    /** Returns the address of this machine from which the server was reached. */
    public InetAddress localAddress() {
        return backend.localAddress();
    }

    /** Returns the address at which the server was reached. */
    public InetAddress serverAddress() {
        return backend.serverAddress().getAddress();
    }

    /** Returns whether the server has proved that it knows the token. One that {@link Builder#allowPyTorchServer} lets through has not. */
    public boolean isAuthenticated() {
        return backend.isAuthenticated();
    }

    /** Adds a value to the end of a queue. Queues are apart from the values, so give each a key of its own. */
    public void queuePush(String key, byte[] value) {
        run(() -> backend.queuePush(resolve(key), Arguments.value(value, "value")));
    }

    /** Removes and returns the oldest value of a queue, waiting up to {@code limit} for there to be one. */
    public byte[] queuePop(String key, Duration limit) {
        Key queue = resolve(key);
        Deadline deadline = Arguments.limit(limit);
        return call(() -> Optional.ofNullable(backend.queuePop(queue, deadline)))
                .orElseThrow(() -> new WaitTimeoutException(
                        "waited " + deadline + " on " + this + ", but the queue " + queue.quoted() + " stayed empty"));
    }

    /** Returns the number of values in a queue. */
    public long queueLength(String key) {
        return call(() -> backend.queueLength(resolve(key)));
    }

    /**
     * Adds 1 to the counter at {@code key}, and waits up to {@code limit} until it has reached {@code parties}. A
     * caller that gives up stays counted, and a key serves for one barrier only.
     */
    public void barrier(String key, int parties, Duration limit) {
        Key counter = resolve(key);
        Arguments.positive(parties, "parties");
        Deadline deadline = Arguments.limit(limit);
        if (!call(() -> backend.barrier(counter, parties, deadline))) {
            throw new WaitTimeoutException("waited " + deadline + " on " + this + ", but fewer than " + parties
                    + " reached the barrier " + counter.quoted());
        }
    }

    /**
     * Closes the connections, which fails the waits of this store's other threads. A host also stops its server: that
     * first delivers the replies it owes, for two seconds at most, and the port is free on return.
     */
    @Override
    public void close() {
        super.close();
    }

    /** The settings of a store. One builder can open any number of them. */
    public static final class Builder {
        private final StoreAddress address;
        private Duration timeout = DEFAULT_TIMEOUT;
        private @Nullable String token;
        private @Nullable Boolean trustedNetwork;
        private boolean allowsPyTorchServer;
        private Consumer<String> onRefusal = _ -> {};

        private Builder(StoreAddress address) {
            this.address = address;
        }

        /** Sets the limit for connecting, and for waits that are not given one. The default is five minutes. */
        public Builder timeout(Duration timeout) {
            this.timeout = Arguments.timeout(timeout);
            return this;
        }

        /**
         * Sets a secret that the host and each client must prove to each other. It never travels, and spaces around it do not count. With it, traffic
         * between hosts is encrypted, unless both ends {@linkplain #trustedNetwork trust the network}.
         */
        public Builder token(String token) {
            String trimmed = JobToken.trim(Arguments.present(token, "token"));
            if (trimmed.isEmpty()) {
                throw new IllegalArgumentException("token is empty");
            }
            this.token = trimmed;
            return this;
        }

        /**
         * Sets whether everybody who can reach the network is trusted. If so, traffic between hosts is not encrypted,
         * and a server without a token may listen beyond loopback. The default is the variable
         * {@code RANKWIRE_TRUSTED_NETWORK}, or else false.
         */
        public Builder trustedNetwork(boolean trustedNetwork) {
            this.trustedNetwork = trustedNetwork;
            return this;
        }

        /**
         * Sets whether a client with a token may use a server that has none: PyTorch's, or one that is open to PyTorch.
         * Nothing then proves who that server is, or protects what it holds. The default is false.
         */
        public Builder allowPyTorchServer(boolean allow) {
            this.allowsPyTorchServer = allow;
            return this;
        }

        /**
         * Sets an action for each client that the server turns away for its token. It is given words such as "a client at
         * 192.0.2.7 that has a different token". It runs on a thread of the server, for one client at a time, so it must not wait or use the store.
         */
        public Builder onRefusal(Consumer<String> action) {
            this.onRefusal = Arguments.present(action, "action");
            return this;
        }

        /**
         * Starts a server and returns a client of it. Given an address, the server listens on that alone; given
         * {@code localhost}, on loopback; and given another name, on every interface.
         *
         * @throws RankwireException if it cannot listen, or would do so beyond loopback with neither a token nor a
         *     trusted network; for a port in use the cause is a {@link java.net.BindException}
         */
        public TcpStore host() {
            StoreOptions options = options();
            return new TcpStore(call(() -> TcpBackend.host(StoreServer.start(options, onRefusal), options)), timeout);
        }

        /**
         * Connects to a server, which may start later.
         *
         * @throws WaitTimeoutException if no store has answered within the timeout
         * @throws RankwireException at once, if the tokens differ or what answers is not a store
         */
        public TcpStore connect() {
            if (address.port() == 0) {
                throw new IllegalArgumentException("cannot connect to port 0; use the port() of the store that hosts");
            }
            return new TcpStore(call(() -> TcpBackend.connect(options(), timeout)), timeout);
        }

        private StoreOptions options() {
            boolean trusted =
                    trustedNetwork != null ? trustedNetwork : new Settings(Map.of(), System.getenv()).trustedNetwork();
            return new StoreOptions(address, timeout, token, trusted, allowsPyTorchServer);
        }
    }
}
