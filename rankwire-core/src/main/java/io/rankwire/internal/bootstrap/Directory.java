package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Token;
import io.rankwire.internal.store.StoreClient;
import io.rankwire.internal.store.TcpStoreClient;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The store as a start-up uses it. It holds one {@link Entry}, which says where rank 0 listens; all else goes through rank
 * 0. An entry that an earlier job left is harmless, because nothing answers to it.
 *
 * <p>An entry that this job's token did not sign is never dialled. It may be left over or planted, or come from a live
 * rank 0 with another token. To tell which, a rank copies it to a second key, and a live rank 0 that finds its entry
 * there publishes a new edition. See {@link Doubts}.
 */
final class Directory implements AutoCloseable {
    private final StoreClient store;
    private final InitMethod method;
    private final Token token;
    private final String key;
    private final String doubtKey;

    private Directory(StoreClient store, InitMethod method, Token token, int slot) {
        this.store = store;
        this.method = method;
        this.token = token;
        this.key = "rankwire/" + slot + "/rank0";
        this.doubtKey = "rankwire/" + slot + "/doubted";
    }

    /**
     * Opens the store, waiting up to the limit for its host.
     *
     * @param slot tells apart the worlds that are open at once in one store
     */
    static Directory open(InitMethod method, Settings settings, int slot, Duration limit) {
        String secret = new Launch(settings).token().secret();
        return new Directory(openStore(method, settings, secret, false, limit), method, new Token(secret), slot);
    }

    /** Hosts the store, and tells of the clients that it turns away. */
    static Directory host(InitMethod.Tcp method, Settings settings, Duration limit, Consumer<String> onRefusal) {
        String secret = new Launch(settings).token().secret();
        StoreClient store =
                builder(method, settings, secret, limit).onRefusal(onRefusal).host();
        return new Directory(store, method, new Token(secret), 0);
    }

    /** The store that a client finds may be PyTorch's, which proves nothing, so what it holds needs proof of its own. */
    static StoreClient openStore(
            InitMethod method, Settings settings, @Nullable String token, boolean host, Duration limit) {
        if (method instanceof InitMethod.Tcp tcp) {
            TcpStoreClient.Builder builder = builder(tcp, settings, token, limit);
            return host
                    ? builder.host()
                    : builder.allowPyTorchServer(!new Launch(settings).isKnownToHaveToken(tcp))
                            .connect();
        }
        return JobFile.open(((InitMethod.File) method).path(), new Launch(settings).worldSize(), limit);
    }

    private static TcpStoreClient.Builder builder(
            InitMethod.Tcp at, Settings settings, @Nullable String token, Duration limit) {
        TcpStoreClient.Builder builder =
                TcpStoreClient.builder(at.host(), at.port()).timeout(limit).trustedNetwork(settings.trustedNetwork());
        return token == null ? builder : builder.token(token);
    }

    /** Returns the store's host as this rank reached it. */
    InetAddress storeAddress() {
        return store instanceof TcpStoreClient tcp ? tcp.serverAddress() : InetAddress.getLoopbackAddress();
    }

    /**
     * Returns the address to listen on and advertise, or null for all. A host name may stand for a loopback address on
     * that host and for another elsewhere, so its ranks listen on all, and peers use what the name means to them.
     */
    @Nullable
    InetAddress ownAddress() {
        if (!(store instanceof TcpStoreClient tcp && method instanceof InitMethod.Tcp at)) {
            return InetAddress.getLoopbackAddress();
        }
        boolean byName = !Addresses.isLiteral(at.host()) && !at.host().equalsIgnoreCase("localhost");
        boolean onStoresHost =
                tcp.localAddress().isLoopbackAddress() || tcp.localAddress().equals(tcp.serverAddress());
        return byName && onStoresHost ? null : tcp.localAddress();
    }

    /** Returns whether rank 0 is to host the store, and yet this one knows no token. It is then PyTorch's, or a stranger's. */
    boolean isForeign() {
        return store instanceof TcpStoreClient tcp
                && !tcp.isAuthenticated()
                && method instanceof InitMethod.Tcp at
                && !at.hostedByLauncher();
    }

    /** Returns the entry's bytes, which are empty if there is none. */
    byte[] entry() {
        return store.tryGet(key).orElse(new byte[0]);
    }

    byte[] awaitEntry(Duration limit) {
        return store.get(key, limit);
    }

    /** Returns whether somebody else has set a key. */
    boolean holds(String foreignKey) {
        return store.check(List.of(foreignKey));
    }

    byte[] sign(Member leader, long edition) {
        return Entry.sign(leader, edition, key, token);
    }

    /** Returns the rank 0 in an entry, if this job's token signed it. */
    Optional<Member> verify(byte[] entry) {
        return Entry.verify(entry, key, token);
    }

    /** Replaces the entry if it is still the expected one, and returns whether it was. */
    boolean replace(byte[] expected, byte[] entry) {
        return Arrays.equals(store.compareSet(key, expected, entry), entry);
    }

    /** Asks whoever published an entry for a sign of life. */
    void doubt(byte[] entry) {
        store.set(doubtKey, digest(entry));
    }

    boolean isDoubted(byte[] entry) {
        return Arrays.equals(store.tryGet(doubtKey).orElse(null), digest(entry));
    }

    /** A real entry starts with its signature, and a planted one may be of any size. */
    private static byte[] digest(byte[] entry) {
        return Arrays.copyOf(entry, Token.PROOF_BYTES);
    }

    @Override
    public void close() {
        store.close();
    }
}
