package io.rankwire.internal.bootstrap.startup;

import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.StoreBackend;
import io.rankwire.internal.store.client.TcpBackend;
import io.rankwire.internal.store.file.FileBackend;
import io.rankwire.internal.store.server.StoreServer;
import io.rankwire.internal.store.wire.StoreAddress;
import io.rankwire.internal.store.wire.StoreOptions;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The store at which a job meets. A call throws {@link Failure} if the store is lost. Thread-safe. */
public final class JobStore implements AutoCloseable {
    /** How the keys of a start-up begin: Rankwire's own, and PyTorch's with and without its prefix. */
    private static final List<String> PREFIXES = List.of("rankwire/", "default_pg/", "0//", "store_based_barrier_key:");

    /** A rank that refuses to start leaves its reason under such a key, for ranks that come after it has gone. */
    private static final Pattern REFUSAL = Pattern.compile("rankwire/gloo/\\d+/refusal/\\d+");

    private final StoreBackend backend;
    private final @Nullable StoreServer server;

    private JobStore(StoreBackend backend, @Nullable StoreServer server) {
        this.backend = backend;
        this.server = server;
    }

    /**
     * Opens the job's file, or connects to its TCP store. That may be PyTorch's, which proves nothing, so what it holds
     * needs proof of its own. The addresses that an earlier job left in a file are deleted, and other keys stay.
     *
     * @throws Failure.Timeout if the store is not there within the limit
     */
    public static JobStore open(Startup startup, @Nullable JobToken token, Duration limit) {
        return open(startup, token, limit, limit);
    }

    /** Opens it with another timeout for its requests, and for a file's lock. */
    public static JobStore open(Startup startup, @Nullable JobToken token, Duration limit, Duration timeout) {
        try {
            if (startup.method() instanceof InitMethod.Tcp tcp) {
                return new JobStore(TcpBackend.connect(options(startup, tcp, token, timeout), limit), null);
            }
            Path path = ((InitMethod.File) startup.method()).path();
            return new JobStore(FileBackend.open(path, startup.size(), timeout, JobStore::isEphemeral), null);
        } catch (Failure.Timeout | Failure.Interrupted e) {
            throw e;
        } catch (Failure e) {
            throw startup.cannotStart(token == null ? String.valueOf(e.getMessage()) : token.explain(e), e);
        }
    }

    /**
     * Hosts the store, and tells the deadline of the clients that it turns away.
     *
     * @throws Failure with the cause {@link java.net.BindException} if the port is in use
     */
    public static JobStore host(Startup startup, InitMethod.Tcp at, @Nullable JobToken token, Duration limit) {
        StoreOptions options = options(startup, at, token, limit);
        try {
            StoreServer server = StoreServer.start(
                    options,
                    client ->
                            startup.deadline().onTurnedAway(client, adviceFor(client, Objects.requireNonNull(token))));
            return new JobStore(TcpBackend.host(server, options), server);
        } catch (Failure e) {
            throw startup.cannotStart(e.getMessage(), e.getCause());
        }
    }

    private static StoreOptions options(Startup startup, InitMethod.Tcp at, @Nullable JobToken token, Duration limit) {
        return new StoreOptions(
                new StoreAddress(at.host(), at.port()),
                limit,
                token == null ? null : token.secret(),
                startup.settings().trustedNetwork(),
                !startup.launch().isKnownToHaveToken(at));
    }

    private static String adviceFor(String client, JobToken token) {
        if (client.endsWith("no token")) {
            return "if that is a PyTorch rank, give every Java rank RANKWIRE_BACKEND=gloo";
        }
        return client.endsWith("version of Rankwire") ? "use the same version everywhere" : token.advice();
    }

    private static boolean isEphemeral(String key) {
        return PREFIXES.stream().anyMatch(key::startsWith)
                && !REFUSAL.matcher(key).matches();
    }

    /** Returns the server of a store that this rank hosts. */
    public StoreServer server() {
        return Objects.requireNonNull(server);
    }

    /** Returns the store's host as this rank reached it. A file counts as being on loopback. */
    public InetAddress serverAddress() {
        return backend instanceof TcpBackend tcp ? tcp.serverAddress().getAddress() : InetAddress.getLoopbackAddress();
    }

    /** Returns the address from which this rank reached the store. */
    public InetAddress localAddress() {
        return backend instanceof TcpBackend tcp ? tcp.localAddress() : InetAddress.getLoopbackAddress();
    }

    public boolean isAuthenticated() {
        return backend instanceof TcpBackend tcp && tcp.isAuthenticated();
    }

    public boolean holds(String key) {
        return backend.check(List.of(resolve(key)));
    }

    public Optional<byte[]> tryGet(String key) {
        return Optional.ofNullable(backend.tryGet(resolve(key)));
    }

    /** Returns a key's value, if it is set within the limit. A store that does not answer has not set it. */
    public Optional<byte[]> await(String key, Duration limit) {
        try {
            return Optional.ofNullable(backend.get(List.of(resolve(key)), Deadline.after(limit)))
                    .map(List::getFirst);
        } catch (Failure.Timeout e) {
            return Optional.empty();
        }
    }

    /** Gives several keys one value, in one step. */
    public void set(List<String> keys, byte[] value) {
        backend.set(keys.stream().collect(Collectors.toMap(JobStore::resolve, _ -> value)));
    }

    /** Replaces a value if it is still the expected one, and returns whether it was. An absent key counts as empty. */
    public boolean replace(String key, byte[] expected, byte[] value) {
        return Arrays.equals(backend.compareSet(resolve(key), expected, value), value);
    }

    public long add(String key, long delta) {
        return backend.add(resolve(key), delta);
    }

    private static Key resolve(String key) {
        return Key.of(Key.USERS.concat(key));
    }

    @Override
    public void close() {
        backend.close();
    }
}
