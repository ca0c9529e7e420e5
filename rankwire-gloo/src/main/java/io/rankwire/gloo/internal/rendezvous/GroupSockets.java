package io.rankwire.gloo.internal.rendezvous;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.connect.Listener;
import io.rankwire.internal.connect.TokenMismatch;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Takes and makes the calls of one group on one interface. Each has a thread, so a silent party holds nobody up. */
final class GroupSockets implements AutoCloseable {
    /** The outcome of a call. */
    sealed interface Event {}

    /** Only a Java rank says hello. */
    record Connected(int rank, Connection connection, JavaHandshake.@Nullable Hello hello) implements Event {}

    record Unreachable(int rank, GlooAddress published, Exception cause) implements Event {}

    record AnotherToken(int rank) implements Event {}

    final GlooAddress own;

    private final Listener listener;
    private final JavaHandshake handshake;
    private final int rank;
    private final int size;
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();

    /** Those that have not been handed out. This object's monitor guards them, and {@link #closed}. */
    private final Set<Connection> connections = new HashSet<>();

    private boolean closed;

    GroupSockets(InetAddress address, JavaHandshake handshake, int rank, int size) throws IOException {
        this.handshake = handshake;
        this.rank = rank;
        this.size = size;
        this.listener = new Listener(new InetSocketAddress(address, 0), size);
        this.own = new GlooAddress(
                handshake.hostName(),
                new InetSocketAddress(address, listener.port()),
                LongStream.range(0, size).boxed().toList());
    }

    /** Starts to take calls, which have queued until now. */
    void startAnswering() {
        listener.start("rankwire-gloo-listener", this::answer);
    }

    private boolean answer(Connection caller) throws IOException {
        long id = caller.read(Long.BYTES, Connection.NO_LIMIT).getLong();
        JavaHandshake.Hello hello = id == JavaHandshake.NO_ID ? handshake.answer(caller) : null;
        long member = hello == null ? id : hello.rank();
        if (member < 0 || member >= size || member == rank) {
            return false;
        }
        if (hello == null) {
            caller.admit();
        }
        keep(caller);
        return events.add(new Connected((int) member, caller, hello));
    }

    void call(int peer, GlooAddress theirs) {
        IoThreads.start("rankwire-gloo-call", () -> {
            Connection connection = null;
            try {
                connection = new Connection();
                keep(connection);
                connection.connect(theirs.address(), Connection.NO_LIMIT);
                events.add(new Connected(peer, connection, introduce(connection, theirs)));
            } catch (IOException | Decoder.Malformed | Failure e) {
                if (connection != null) {
                    handOut(connection).close();
                }
                events.add(e instanceof TokenMismatch ? new AnotherToken(peer) : new Unreachable(peer, theirs, e));
            }
        });
    }

    private JavaHandshake.@Nullable Hello introduce(Connection connection, GlooAddress theirs) throws IOException {
        if (JavaHandshake.isJava(theirs)) {
            return handshake.call(connection, theirs);
        }
        connection.write(
                new Encoder().putLong(theirs.isLazy() ? rank : theirs.ids().get(rank)));
        return null;
    }

    private synchronized void keep(Connection connection) throws IOException {
        if (closed) {
            throw new IOException("the group needs no more connections");
        }
        connections.add(connection);
    }

    private synchronized Connection handOut(Connection connection) {
        connections.remove(connection);
        return connection;
    }

    /** Returns the next event, if one comes in time. A connection in it is then the caller's to close. */
    @Nullable
    Event next(Duration limit) throws InterruptedException {
        Event event = events.poll(limit.toNanos(), TimeUnit.NANOSECONDS);
        if (event instanceof Connected connected) {
            handOut(connected.connection);
        }
        return event;
    }

    @Override
    public synchronized void close() {
        closed = true;
        listener.close();
        connections.forEach(Connection::close);
        connections.clear();
    }
}
