package io.rankwire.internal.store;

import io.rankwire.internal.connect.Token;
import io.rankwire.internal.error.Failure;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The client of a store over TCP, with the server if this process hosts it. */
public final class TcpStoreClient extends StoreClient {
    private final TcpBackend backend;
    private final @Nullable StoreServer server;
    private final int port;
    private final InetAddress localAddress;
    private final InetAddress serverAddress;
    private final boolean authenticated;

    private TcpStoreClient(Dialer.Contact contact, Duration timeout, @Nullable StoreServer server) {
        TcpBackend client = new TcpBackend(new ConnectionPool(contact.dialer(), contact.connection()), timeout);
        super(client, timeout);
        this.backend = client;
        this.server = server;
        this.port = contact.dialer().endpoint().port();
        this.localAddress = contact.localAddress();
        this.serverAddress = contact.dialer().serverAddress();
        this.authenticated = contact.dialer().hasToken();
    }

    public static Builder builder(String host, int port) {
        if (Arguments.present(host, "host").isBlank()) {
            throw new IllegalArgumentException("host is empty");
        }
        if (port < 0 || port > 65_535) {
            throw new IllegalArgumentException("port must be from 0 to 65535, but is " + port);
        }
        return new Builder(new Endpoint(host, port));
    }

    public int port() {
        return port;
    }

    public InetAddress localAddress() {
        return localAddress;
    }

    public InetAddress serverAddress() {
        return serverAddress;
    }

    public boolean isAuthenticated() {
        return authenticated;
    }

    public void queuePush(String key, byte[] value) {
        backend.queuePush(resolve(key), Arguments.value(value, "value"));
    }

    public byte[] queuePop(String key, Duration limit) {
        Key queue = resolve(key);
        Deadline deadline = Arguments.limit(limit);
        byte[] value = backend.queuePop(queue, deadline);
        if (value == null) {
            throw new Failure.Timeout(
                    "waited " + deadline + " on " + this + ", but the queue " + queue.quoted() + " stayed empty");
        }
        return value;
    }

    public long queueLength(String key) {
        return backend.queueLength(resolve(key));
    }

    public void barrier(String key, int parties, Duration limit) {
        Key counter = resolve(key);
        Arguments.positive(parties, "parties");
        Deadline deadline = Arguments.limit(limit);
        if (!backend.barrier(counter, parties, deadline)) {
            throw new Failure.Timeout("waited " + deadline + " on " + this + ", but fewer than " + parties
                    + " reached the barrier " + counter.quoted());
        }
    }

    @Override
    public void close() {
        super.close();
        if (server != null) {
            server.close();
        }
    }

    public static final class Builder {
        private final Endpoint endpoint;
        private Duration timeout = DEFAULT_TIMEOUT;
        private @Nullable Token token;
        private @Nullable Boolean trustedNetwork;
        private boolean allowsPyTorchServer;
        private @Nullable Consumer<String> onRefusal;

        private Builder(Endpoint endpoint) {
            this.endpoint = endpoint;
        }

        public Builder timeout(Duration timeout) {
            this.timeout = Arguments.timeout(timeout);
            return this;
        }

        public Builder token(String token) {
            if (Arguments.present(token, "token").isEmpty()) {
                throw new IllegalArgumentException("token is empty");
            }
            this.token = new Token(token);
            return this;
        }

        public Builder trustedNetwork(boolean trustedNetwork) {
            this.trustedNetwork = trustedNetwork;
            return this;
        }

        public Builder allowPyTorchServer(boolean allow) {
            this.allowsPyTorchServer = allow;
            return this;
        }

        public Builder onRefusal(Consumer<String> action) {
            this.onRefusal = Arguments.present(action, "action");
            return this;
        }

        private Security security() {
            return new Security(
                    token,
                    trustedNetwork == null ? isTrustedByVariable() : trustedNetwork,
                    allowsPyTorchServer,
                    onRefusal);
        }

        private static boolean isTrustedByVariable() {
            String text = System.getenv().getOrDefault("RANKWIRE_TRUSTED_NETWORK", "");
            return switch (text.strip().toLowerCase(Locale.ROOT)) {
                case "true" -> true;
                case "false", "" -> false;
                default ->
                    throw new IllegalArgumentException(
                            "RANKWIRE_TRUSTED_NETWORK is \"" + text + "\", but must be one of true, false");
            };
        }

        public TcpStoreClient host() {
            Security security = security();
            StoreServer server = StoreServer.start(endpoint, security);
            try {
                Dialer.Contact contact =
                        Dialer.reachOwn(endpoint.withPort(server.port()), security, Deadline.after(timeout));
                return new TcpStoreClient(contact, timeout, server);
            } catch (RuntimeException e) {
                server.close();
                throw e;
            }
        }

        public TcpStoreClient connect() {
            if (endpoint.port() == 0) {
                throw new IllegalArgumentException("cannot connect to port 0; use the port() of the store that hosts");
            }
            return new TcpStoreClient(Dialer.reach(endpoint, security(), Deadline.after(timeout)), timeout, null);
        }
    }
}
