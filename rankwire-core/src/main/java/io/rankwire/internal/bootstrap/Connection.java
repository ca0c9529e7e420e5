package io.rankwire.internal.bootstrap;

import io.rankwire.internal.net.Decoder;
import io.rankwire.internal.net.Encoder;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;

/**
 * A blocking socket that carries messages, each after a 4-byte length. It never reads ahead, so a link can take the socket
 * over after any message.
 */
final class Connection implements AutoCloseable {
    /** The limit for messages from a stranger, and for all small ones. */
    static final int SMALL_BYTES = 8 << 10;

    /** The limit for the table of ranks and for snapshots. */
    static final int LARGE_BYTES = 32 << 20;

    static final long NO_LIMIT = Long.MAX_VALUE;

    private final SocketChannel socket;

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

    synchronized void send(Encoder message) throws IOException {
        ByteBuffer bytes =
                ByteBuffer.wrap(new Encoder().putBytes(message.toBytes()).toBytes());
        while (bytes.hasRemaining()) {
            socket.write(bytes);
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
        long startNanos = System.nanoTime();
        int length = ByteBuffer.wrap(read(Integer.BYTES, startNanos, limitNanos))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getInt();
        if (length < 0 || length > maxBytes) {
            throw new IOException("a message of " + Integer.toUnsignedString(length) + " bytes is over the limit");
        }
        return new Decoder(read(length, startNanos, limitNanos));
    }

    private byte[] read(int length, long startNanos, long limitNanos) throws IOException {
        byte[] bytes = new byte[length];
        InputStream in = socket.socket().getInputStream();
        for (int filled = 0; filled < length; ) {
            long leftNanos = limitNanos == NO_LIMIT ? NO_LIMIT : limitNanos - (System.nanoTime() - startNanos);
            if (leftNanos <= 0) {
                throw new SocketTimeoutException("no answer in time");
            }
            socket.socket().setSoTimeout(millis(leftNanos));
            int read = in.read(bytes, filled, length - filled);
            if (read < 0) {
                throw new EOFException("the connection was closed");
            }
            filled += read;
        }
        return bytes;
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException alreadyBroken) {
            // The descriptor is released all the same.
        }
    }
}
