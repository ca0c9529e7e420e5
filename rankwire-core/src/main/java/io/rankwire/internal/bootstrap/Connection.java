package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.tls.TlsChannel;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ByteChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A blocking socket that carries messages, each after a 4-byte length. A link can take it over after any message: only its
 * TLS session, if it has one, reads ahead. One thread at a time may receive, and any may send.
 */
final class Connection implements Closeable {
    /** The limit for messages from a stranger, and for all small ones. */
    static final int SMALL_BYTES = 8 << 10;

    /** The limit for the table of ranks and for snapshots. */
    static final int LARGE_BYTES = 32 << 20;

    static final long NO_LIMIT = Long.MAX_VALUE;

    private final SocketChannel socket;
    private final Wire wire = new Wire();

    /** Set before a second thread learns of the connection. */
    private @Nullable TlsChannel tls;

    Connection(SocketChannel socket) throws IOException {
        this.socket = socket;
        try {
            socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    static Connection open(InetSocketAddress address, long limitNanos) throws IOException {
        Connection connection = new Connection(SocketChannel.open());
        try {
            connection.socket.socket().connect(address, millis(limitNanos));
            return connection;
        } catch (IOException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    private static int millis(long nanos) {
        return nanos == NO_LIMIT ? 0 : Math.clamp(TimeUnit.NANOSECONDS.toMillis(nanos), 1, Integer.MAX_VALUE);
    }

    SocketChannel socket() {
        return socket;
    }

    @Nullable
    TlsChannel tls() {
        return tls;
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

    synchronized void send(Encoder message) throws IOException {
        ByteBuffer bytes =
                ByteBuffer.wrap(new Encoder().putBytes(message.toBytes()).toBytes());
        while (bytes.hasRemaining()) {
            channel().write(bytes);
        }
    }

    /** Sends to a peer whose loss is noticed elsewhere, by reading. */
    void sendIfAlive(Encoder message) {
        try {
            send(message);
        } catch (IOException gone) {
            // See above.
        }
    }

    Decoder receive(int maxBytes, long limitNanos) throws IOException {
        wire.limitReads(limitNanos);
        int length = ByteBuffer.wrap(read(Integer.BYTES))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getInt();
        if (length < 0 || length > maxBytes) {
            throw new IOException("a message of " + Integer.toUnsignedString(length) + " bytes is over the limit");
        }
        return new Decoder(read(length));
    }

    private byte[] read(int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length);
        while (bytes.hasRemaining()) {
            if (channel().read(bytes) < 0) {
                throw new EOFException("the connection was closed");
            }
        }
        return bytes.array();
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
            startNanos = System.nanoTime();
            limitNanos = nanos;
        }

        @Override
        public int read(ByteBuffer target) throws IOException {
            long leftNanos = limitNanos == NO_LIMIT ? NO_LIMIT : limitNanos - (System.nanoTime() - startNanos);
            if (leftNanos <= 0) {
                throw new SocketTimeoutException("no answer in time");
            }
            socket.socket().setSoTimeout(millis(leftNanos));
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
