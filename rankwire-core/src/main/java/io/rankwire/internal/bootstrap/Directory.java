package io.rankwire.internal.bootstrap;

import io.rankwire.RankwireException;
import io.rankwire.internal.net.Decoder;
import io.rankwire.internal.net.Encoder;
import io.rankwire.store.Store;
import io.rankwire.store.TcpStore;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The store as a start-up uses it. It holds one entry, which says where rank 0 listens; all else goes through rank 0. An
 * entry that an earlier job left is harmless, because nothing answers to it.
 */
final class Directory implements AutoCloseable {
    private final Store store;
    private final InitMethod method;
    private final String key;

    private Directory(Store store, InitMethod method, int slot) {
        this.store = store;
        this.method = method;
        this.key = "rankwire/" + slot + "/rank0";
    }

    /**
     * Opens the store, waiting up to the limit for its host.
     *
     * @param slot tells apart the worlds that are open at once in one store
     */
    static Directory open(InitMethod method, Settings settings, boolean host, int slot, Duration limit) {
        return new Directory(openStore(method, settings, settings.token(), host, limit), method, slot);
    }

    static Store openStore(InitMethod method, Settings settings, @Nullable String token, boolean host, Duration limit) {
        if (method instanceof InitMethod.Tcp tcp) {
            TcpStore.Builder builder = TcpStore.builder(tcp.host(), tcp.port()).timeout(limit);
            builder = token == null ? builder : builder.token(token);
            return host ? builder.host() : builder.connect();
        }
        return Store.file(((InitMethod.File) method).path(), settings.worldSize(), limit);
    }

    /** Returns the store's host as this rank reached it. */
    InetAddress storeAddress() {
        return store instanceof TcpStore tcp ? tcp.serverAddress() : InetAddress.getLoopbackAddress();
    }

    /**
     * Returns the address to listen on and advertise, or null for all. A host name may stand for a loopback address on
     * that host and for another elsewhere, so its ranks listen on all, and peers use what the name means to them.
     */
    @Nullable
    InetAddress ownAddress() {
        if (!(store instanceof TcpStore tcp && method instanceof InitMethod.Tcp at)) {
            return InetAddress.getLoopbackAddress();
        }
        boolean byName = !Addresses.isLiteral(at.host()) && !at.host().equalsIgnoreCase("localhost");
        boolean onStoresHost =
                tcp.localAddress().isLoopbackAddress() || tcp.localAddress().equals(tcp.serverAddress());
        return byName && onStoresHost ? null : tcp.localAddress();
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

    /** Replaces the entry if it is still the expected one, and returns the entry as it is afterwards. */
    byte[] publish(byte[] expected, Member leader) {
        return store.compareSet(key, expected, encode(leader));
    }

    /** Empties the entry if it is still this rank's. Whoever finds one that is left cannot tell from afar that it is old. */
    void withdraw(Member leader) {
        try {
            store.compareSet(key, encode(leader), new byte[0]);
        } catch (RankwireException storeLost) {
            // Then nobody can read it either.
        }
    }

    static byte[] encode(Member leader) {
        return leader.write(new Encoder()).toBytes();
    }

    static Optional<Member> decode(byte[] entry) {
        try {
            return Optional.of(Member.read(new Decoder(entry)));
        } catch (Decoder.Malformed e) {
            return Optional.empty();
        }
    }

    @Override
    public void close() {
        store.close();
    }
}
