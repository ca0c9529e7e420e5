package io.rankwire.internal.connect;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.os.RunningClock;
import io.rankwire.internal.tls.TlsChannel;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ByteChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A blocking socket, to which a {@link Handshake} may add TLS. It carries bytes, or messages, each after a 4-byte length. An
 * endpoint can take it over after any of them: only the TLS session reads ahead. One thread at a time may receive, and any
 * may send or close. An interrupt closes it too.
 */
public final class Connection implements Closeable {
    /** The limit for messages from a stranger, and for all small ones. */
    public static final int SMALL_BYTES = 8 << 10;

    /** The limit for the table of ranks and for snapshots. */
    public static final int LARGE_BYTES = 32 << 20;

    public static final long NO_LIMIT = Long.MAX_VALUE;

    private final SocketChannel socket;
    private final Wire wire = new Wire();

    /** Those of the listener that accepted this connection. */
    private final @Nullable PendingConnections pending;

    /** Set before a second thread learns of the connection. */
    private @Nullable TlsChannel tls;

    /** Makes the calling end, which is still to {@link #connect}. */
    public Connection() throws IOException {
        this(SocketChannel.open(), null);
    }

    Connection(SocketChannel socket, @Nullable PendingConnections pending) {
        this.socket = socket;
        this.pending = pending;
    }

    void configure() throws IOException {
        socket.configureBlocking(true);
        if (socket.supportedOptions().contains(StandardSocketOptions.TCP_NODELAY)) {
            socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
        }
    }

    public void connect(InetSocketAddress address, long limitNanos) throws IOException {
        configure();
        // Lets a listener bind its port even while an attempt of ours happens to have been given the same one.
        socket.setOption(StandardSocketOptions.SO_REUSEADDR, true);
        try {
            socket.socket().connect(address, millis(limitNanos));
        } catch (UnsupportedAddressTypeException e) {
            throw new ConnectException("IPv6 is not available");
        }
        // While nobody listens, the system may pick the listener's port as ours, and TCP then joins the socket to
        // itself.
        if (socket.getLocalAddress().equals(socket.getRemoteAddress())) {
            socket.setOption(StandardSocketOptions.SO_LINGER, 0);
            throw new ConnectException("Connection refused");
        }
    }

    private static int millis(long nanos) {
        return nanos == NO_LIMIT ? 0 : Math.clamp(TimeUnit.NANOSECONDS.toMillis(nanos), 1, Integer.MAX_VALUE);
    }

    /** Frees a caller from its listener's limits. Throws if they have closed it already. */
    public void admit() throws IOException {
        if (pending != null && !pending.remove(this)) {
            throw new IOException("it took too long");
        }
        if (tls != null) {
            tls.onClientProved();
        }
    }

    public SocketChannel socket() {
        return socket;
    }

    public @Nullable TlsChannel tls() {
        return tls;
    }

    public InetAddress localAddress() {
        return socket.socket().getLocalAddress();
    }

    public InetAddress peerAddress() {
        return socket.socket().getInetAddress();
    }

    /** Puts all that follows into TLS, and returns the channel binding. */
    byte[] startTls(boolean client, long limitNanos) throws IOException {
        TlsChannel session = client ? TlsChannel.client(wire) : TlsChannel.server(wire);
        wire.limitReads(limitNanos);
        // The wire blocks, so one call does it all.
        boolean _ = session.handshake();
        tls = session;
        return session.binding();
    }

    private ByteChannel channel() {
        return tls == null ? wire : tls;
    }

    /** Sends bytes as they are, with no length before them. */
    public synchronized void write(Encoder bytes) throws IOException {
        for (ByteBuffer source = ByteBuffer.wrap(bytes.toBytes()); source.hasRemaining(); ) {
            channel().write(source);
        }
    }

    public void send(Encoder message) throws IOException {
        write(new Encoder().putBytes(message.toBytes()));
    }

    /** Sends to a peer whose loss is noticed elsewhere, by reading. */
    public void sendIfAlive(Encoder message) {
        try {
            send(message);
        } catch (IOException gone) {
            // See above.
        }
    }

    public void closeWith(Encoder lastMessage) {
        sendIfAlive(lastMessage);
        close();
    }

    /** Reads exactly so many bytes, as a little-endian buffer. */
    public ByteBuffer read(int length, long limitNanos) throws IOException {
        wire.limitReads(limitNanos);
        return read(length);
    }

    public Decoder receive(int maxBytes, long limitNanos) throws IOException {
        int length = read(Integer.BYTES, limitNanos).getInt();
        if (length < 0 || length > maxBytes) {
            throw new ProtocolException(
                    "a message of " + Integer.toUnsignedString(length) + " bytes is over the limit");
        }
        return new Decoder(read(length).array());
    }

    private ByteBuffer read(int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
        while (bytes.hasRemaining()) {
            if (channel().read(bytes) < 0) {
                throw new EOFException("the connection was closed");
            }
        }
        return bytes.flip();
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException alreadyBroken) {
            // The descriptor is released all the same.
        }
    }

    /** The socket with a time limit on its reads, which go to arrays. A write takes everything. */
    private final class Wire implements ByteChannel {
        private long startNanos;
        private long limitNanos = NO_LIMIT;

        /** Sets how long all reads from now on may take together. */
        void limitReads(long nanos) {
            startNanos = RunningClock.nanoTime();
            limitNanos = nanos;
        }

        @Override
        public int read(ByteBuffer target) throws IOException {
            if (limitNanos == NO_LIMIT) {
                return readWithin(NO_LIMIT, target);
            }
            for (long leftNanos = leftNanos(); leftNanos > 0; leftNanos = leftNanos()) {
                try {
                    return readWithin(Math.min(leftNanos, RunningClock.SLICE_NANOS), target);
                } catch (SocketTimeoutException endOfSlice) {
                    // The clock decides, as the process may have been suspended.
                }
            }
            throw new SocketTimeoutException("no answer in time");
        }

        private long leftNanos() {
            return limitNanos - (RunningClock.nanoTime() - startNanos);
        }

        private int readWithin(long nanos, ByteBuffer target) throws IOException {
            socket.socket().setSoTimeout(millis(nanos));
            int read = socket.socket()
                    .getInputStream()
                    .read(target.array(), target.arrayOffset() + target.position(), target.remaining());
            target.position(target.position() + Math.max(0, read));
            return read;
        }

        @Override
        public int write(ByteBuffer source) throws IOException {
            int length = source.remaining();
            while (source.hasRemaining()) {
                socket.write(source);
            }
            return length;
        }

        @Override
        public boolean isOpen() {
            return socket.isOpen();
        }

        @Override
        public void close() {
            Connection.this.close();
        }
    }
}
