package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.connect.PendingConnections;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A rank's listening socket, open for as long as its world. Each caller gets a thread, so a stranger, silent or not,
 * holds nobody up. Those that have not proved themselves are limited in number and in time.
 */
final class Listener implements AutoCloseable {
    private static final int BACKLOG = 4096;
    private static final long RETRY_NANOS = 100_000_000;

    /** Why somebody calls. In all protocol versions a request starts with the version, this, and for JOIN the rank. */
    enum Purpose {
        /** A rank asks rank 0 to be let in; its {@link Member} follows. */
        JOIN,
        /** A higher rank makes its link; its number follows. */
        LINK,
        /** Somebody wants an {@link Inspection}. */
        INSPECT;

        Encoder start() {
            return new Encoder().putInt(Handshake.PROTOCOL_VERSION).putEnum(this);
        }
    }

    interface Handler {
        /** Serves a caller that has passed the handshake. Returns true if it keeps the connection. */
        boolean serve(Purpose purpose, Decoder request, Connection connection) throws IOException;

        /** Hears of a rank that asked to join with another protocol version. */
        void refused(int rank, Failure reason);
    }

    final long identity = ThreadLocalRandom.current().nextLong() | 1;

    private final ServerSocketChannel socket;
    private final Handshake handshake;
    private final PendingConnections pending;
    private final Set<Connection> callers = ConcurrentHashMap.newKeySet();
    private @Nullable Thread acceptor;

    /** Listens on one address, or on all if that is null. */
    Listener(@Nullable InetAddress address, Handshake handshake, int worldSize) throws IOException {
        this.handshake = handshake;
        this.pending = new PendingConnections(worldSize);
        this.socket = address == null
                ? ServerSocketChannel.open()
                : ServerSocketChannel.open(
                        address instanceof Inet6Address ? StandardProtocolFamily.INET6 : StandardProtocolFamily.INET);
        try {
            socket.bind(new InetSocketAddress(address, 0), BACKLOG);
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    int port() {
        return socket.socket().getLocalPort();
    }

    void start(int rank, Handler handler) {
        acceptor = Thread.ofPlatform()
                .name("rankwire-listener-" + rank)
                .daemon()
                .inheritInheritableThreadLocals(false)
                .start(() -> accept(rank, handler));
    }

    private void accept(int rank, Handler handler) {
        while (socket.isOpen()) {
            try {
                socket.socket().setSoTimeout(pending.closeOverdue());
                Connection connection = new Connection(socket.socket().accept().getChannel());
                pending.add(connection);
                callers.add(connection);
                IoThreads.start("rankwire-caller", () -> serve(rank, connection, handler));
            } catch (SocketTimeoutException e) {
                // A pending caller's time is up.
            } catch (IOException e) {
                // Descriptors may have run out, until the time limit drops some callers.
                LockSupport.parkNanos(socket.isOpen() ? RETRY_NANOS : 0);
            }
        }
    }

    private void serve(int rank, Connection connection, Handler handler) {
        boolean kept = false;
        try {
            if (handshake.answer(connection, identity, pending)) {
                Decoder request = connection.receive(Connection.SMALL_BYTES, Handshake.LIMIT_NANOS);
                int version = request.getInt();
                if (version == Handshake.PROTOCOL_VERSION) {
                    kept = handler.serve(request.getEnum(Purpose.class), request, connection);
                } else {
                    refuse(rank, version, request, connection, handler);
                }
            }
        } catch (IOException | Decoder.Malformed stranger) {
            // Port scanners and health checks are no news.
        } finally {
            pending.remove(connection);
            callers.remove(connection);
            if (!kept) {
                connection.close();
            }
        }
    }

    /** Only a rank that wanted to join means that the job cannot start. A tool of another version is turned away. */
    private static void refuse(int rank, int version, Decoder request, Connection connection, Handler handler) {
        boolean joining = request.getEnum(Purpose.class) == Purpose.JOIN;
        int joiner = joining ? request.getInt() : -1;
        String caller = joining ? "rank " + joiner : "the process";
        String address = connection.socket().socket().getInetAddress().getHostAddress();
        Failure reason = new Failure("rank " + rank + " speaks protocol version "
                + Handshake.PROTOCOL_VERSION + ", but " + caller + " at " + address + " speaks version " + version
                + "; use the same version of Rankwire everywhere");
        connection.sendIfAlive(Notice.failure(reason));
        if (joining) {
            handler.refused(joiner, reason);
        }
    }

    /** Closes the socket, and the connections of callers that are still being served. */
    @Override
    public void close() {
        try {
            socket.close();
            if (acceptor != null) {
                acceptor.join();
            }
        } catch (IOException alreadyBroken) {
            // The descriptor is released all the same.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        callers.forEach(Connection::close);
    }
}
