package io.rankwire.internal.store.client;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.StoreBackend;
import io.rankwire.internal.store.StoreLimits;
import io.rankwire.internal.store.Table;
import io.rankwire.internal.store.server.StoreServer;
import io.rankwire.internal.store.wire.Op;
import io.rankwire.internal.store.wire.Outbox;
import io.rankwire.internal.store.wire.Protocol;
import io.rankwire.internal.store.wire.StoreOptions;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The client's side of each store operation, in PyTorch's protocol. */
public final class TcpBackend implements StoreBackend {
    /** Keeps a wait from spinning when a queue answers for a key, or a key for a queue. */
    private static final long RETRY_NANOS = 1_000_000;

    private final ConnectionPool pool;
    private final StoreDialer dialer;
    private final InetAddress localAddress;
    private final @Nullable StoreServer server;

    /** Bytes that no key holds. */
    private final byte[] absent = new byte[16];

    private TcpBackend(StoreDialer.Contact contact, @Nullable StoreServer server) {
        this.dialer = contact.dialer();
        this.pool = new ConnectionPool(dialer, contact.connection());
        this.localAddress = contact.connection().localAddress();
        this.server = server;
        ThreadLocalRandom.current().nextBytes(absent);
    }

    /** Connects to a server, which may start within a limit. */
    public static TcpBackend connect(StoreOptions options, Duration limit) {
        return new TcpBackend(StoreDialer.reach(options, limit), null);
    }

    /** Connects to a server in this process, and takes it over. */
    public static TcpBackend host(StoreServer server, StoreOptions options) {
        try {
            return new TcpBackend(StoreDialer.reachOwn(options.withPort(server.port())), server);
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
    }

    /** Returns the address of this machine from which the server was reached. */
    public InetAddress localAddress() {
        return localAddress;
    }

    public InetSocketAddress serverAddress() {
        return dialer.server;
    }

    /** Returns whether the server has proved that it knows the token. */
    public boolean isAuthenticated() {
        return dialer.options.secret() != null;
    }

    @Override
    public void set(Map<Key, byte[]> entries) {
        pool.brief(deadline(), connection -> {
            Outbox request = entries.size() == 1
                    ? connection.request(Op.SET)
                    : connection.request(Op.MULTI_SET).putLong(entries.size());
            for (Map.Entry<Key, byte[]> entry : entries.entrySet()) {
                request.putKey(entry.getKey()).putValue(entry.getValue());
            }
            return confirm(connection);
        });
    }

    /** Writes have no reply, so the reply to a request behind them shows that they have been made. */
    private static long confirm(ClientConnection connection) throws IOException {
        connection.request(Op.COUNT);
        return connection.readLong();
    }

    @Override
    public byte @Nullable [] tryGet(Key key) {
        return pool.<byte @Nullable []>brief(deadline(), connection -> lookUp(connection, key));
    }

    /** PyTorch's older server hangs up on the get of an absent key. */
    private byte @Nullable [] lookUp(ClientConnection connection, Key key) throws IOException {
        if (!holds(connection, List.of(key))) {
            return null;
        }
        connection.request(Op.GET).putKey(key);
        return unlessAbsent(connection, key, connection.readValue());
    }

    private static boolean holds(ClientConnection connection, List<Key> keys) throws IOException {
        connection.request(Op.CHECK).putKeys(keys);
        return connection.readByte() == Protocol.READY;
    }

    /**
     * A get cannot tell an absent key from an empty value, and a check cannot tell it from a queue. A compare-set that
     * fails can. It comes last, because PyTorch's libuv server answers it by releasing all who wait at the key, even in vain.
     */
    private byte @Nullable [] unlessAbsent(ClientConnection connection, Key key, byte[] read) throws IOException {
        if (read.length > 0) {
            return read;
        }
        if (!holds(connection, List.of(key))) {
            return null;
        }
        connection.request(Op.COMPARE_SET).putKey(key).putValue(absent).putValue(absent);
        byte[] value = connection.readValue();
        return Arrays.equals(value, absent) ? null : value;
    }

    @Override
    public @Nullable List<byte[]> get(List<Key> keys, Deadline deadline) {
        return this.<List<byte[]>>awaitThen(keys, deadline, connection -> fetch(connection, keys), null);
    }

    /** Returns the values, or null if a key has been deleted since the wait. */
    private @Nullable List<byte[]> fetch(ClientConnection connection, List<Key> keys) throws IOException {
        if (keys.size() == 1) {
            byte[] value = lookUp(connection, keys.getFirst());
            return value == null ? null : List.of(value);
        }
        connection.request(Op.MULTI_GET).putKeys(keys);
        List<byte[]> values = new ArrayList<>();
        while (values.size() < keys.size()) {
            values.add(connection.readValue());
        }
        for (int i = 0; i < keys.size(); i++) {
            byte[] value = unlessAbsent(connection, keys.get(i), values.get(i));
            if (value == null) {
                return null;
            }
            values.set(i, value);
        }
        return values;
    }

    /** Waits for keys and then takes what they hold, until that yields something. Returns null at the deadline. */
    private <T> @Nullable T awaitThen(
            List<Key> keys,
            Deadline deadline,
            ConnectionPool.Exchange<@Nullable T> take,
            ConnectionPool.@Nullable Exchange<?> diagnosis) {
        // One exchange, or each thread that loses a race for a queue's value would have to connect again.
        T result = pool.<@Nullable T>lengthy(
                deadline,
                connection -> {
                    while (true) {
                        connection.request(Op.WAIT).putKeys(keys);
                        T taken = released(connection, deadline) ? take.run(connection) : null;
                        if (taken != null || deadline.hasPassed()) {
                            return taken;
                        }
                        LockSupport.parkNanos(RETRY_NANOS);
                        if (Thread.currentThread().isInterrupted()) {
                            return null;
                        }
                    }
                },
                diagnosis);
        settle(result != null);
        return result;
    }

    /** Reads the answer to a wait or barrier. At the deadline or on an interrupt, it withdraws the request. */
    private static boolean released(ClientConnection connection, Deadline deadline) throws IOException {
        boolean answered = connection.awaitReply(deadline);
        connection.until(answered ? deadline.withGrace() : Deadline.afterNanos(Deadline.GRACE_NANOS));
        if (answered) {
            expect(connection.readByte(), Protocol.READY);
            return true;
        }
        connection.request(Op.CANCEL_WAIT);
        int first = connection.readByte();
        boolean justInTime = first == Protocol.READY;
        expect(justInTime ? connection.readByte() : first, Protocol.CANCELLED);
        connection.until(deadline.withGrace());
        return justInTime;
    }

    private static void expect(int reply, int expected) throws ProtocolException {
        if (reply != expected) {
            throw new ProtocolException("it answered a wait with " + reply);
        }
    }

    @Override
    public boolean await(List<Key> keys, Deadline deadline) {
        return settle(pool.lengthy(
                deadline,
                connection -> {
                    connection.request(Op.WAIT).putKeys(keys);
                    return released(connection, deadline) && signOff(connection);
                },
                null));
    }

    public boolean barrier(Key key, int parties, Deadline deadline) {
        return settle(pool.lengthy(
                deadline,
                connection -> {
                    connection.request(Op.BARRIER).putKey(key).putLong(parties);
                    return released(connection, deadline) && signOff(connection);
                },
                connection -> {
                    Table.parseCounter(key, lookUp(connection, key));
                    throw unsupported("barriers");
                }));
    }

    /** A closing server stays for the request that follows a wait, so this one lets it go. Always returns true. */
    private static boolean signOff(ClientConnection connection) {
        try {
            confirm(connection);
        } catch (IOException e) {
            // The wait has succeeded all the same. The next call finds out whether the server is gone.
            connection.close();
        }
        return true;
    }

    private boolean settle(boolean released) {
        if (!released && Thread.currentThread().isInterrupted()) {
            throw Deadline.interrupted(this);
        }
        return released;
    }

    @Override
    public boolean check(List<Key> keys) {
        return pool.brief(deadline(), connection -> holds(connection, keys));
    }

    @Override
    public long add(Key key, long delta) {
        return pool.brief(
                deadline(),
                connection -> {
                    connection.request(Op.ADD).putKey(key).putLong(delta);
                    return connection.readLong();
                },
                connection -> Table.parseCounter(key, lookUp(connection, key)));
    }

    @Override
    public void append(Key key, byte[] suffix) {
        pool.brief(
                deadline(),
                connection -> {
                    connection.request(Op.APPEND).putKey(key).putValue(suffix);
                    return confirm(connection);
                },
                connection -> {
                    Table.checkAppend(key, lookUp(connection, key), suffix);
                    return true;
                });
    }

    @Override
    public byte[] compareSet(Key key, byte[] expected, byte[] desired) {
        return pool.brief(deadline(), connection -> {
            connection.request(Op.COMPARE_SET).putKey(key).putValue(expected).putValue(desired);
            return connection.readValue();
        });
    }

    @Override
    public boolean delete(Key key) {
        return pool.brief(deadline(), connection -> {
            connection.request(Op.DELETE).putKey(key);
            return connection.readLong() == 1;
        });
    }

    @Override
    public List<Key> keys() {
        return pool.brief(
                deadline(),
                connection -> {
                    connection.request(Op.LIST_KEYS);
                    int count =
                            Protocol.checkLength(connection.readLong(), StoreLimits.LISTED_KEYS, "the number of keys");
                    List<Key> keys = new ArrayList<>();
                    while (keys.size() < count) {
                        keys.add(connection.readKey());
                    }
                    return keys;
                },
                lacks("listing keys"));
    }

    public void queuePush(Key key, byte[] value) {
        pool.brief(
                deadline(),
                connection -> {
                    connection.request(Op.QUEUE_PUSH).putKey(key).putValue(value);
                    return confirm(connection);
                },
                lacks("queues"));
    }

    public byte @Nullable [] queuePop(Key key, Deadline deadline) {
        return this.<byte[]>awaitThen(
                List.of(key),
                deadline,
                connection -> {
                    connection.request(Op.QUEUE_POP).putKey(key);
                    return connection.readLong() > 0 ? connection.readValue() : null;
                },
                lacks("queues"));
    }

    public long queueLength(Key key) {
        return pool.brief(
                deadline(),
                connection -> {
                    connection.request(Op.QUEUE_LENGTH).putKey(key);
                    return connection.readLong();
                },
                lacks("queues"));
    }

    /** The diagnosis for an op that some of PyTorch's servers lack: one that hangs up but lives on is such a server. */
    private ConnectionPool.Exchange<?> lacks(String feature) {
        return connection -> {
            confirm(connection);
            throw unsupported(feature);
        };
    }

    private Failure unsupported(String feature) {
        return new Failure(
                this + " does not support " + feature + "; it may be an older PyTorch, or one run with USE_LIBUV=0");
    }

    private Deadline deadline() {
        return Deadline.after(dialer.options.timeout());
    }

    @Override
    public void close() {
        pool.close();
        if (server != null) {
            server.close();
        }
    }

    @Override
    public String toString() {
        return pool.toString();
    }
}
