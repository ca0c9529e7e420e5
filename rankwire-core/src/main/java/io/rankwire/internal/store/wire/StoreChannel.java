package io.rankwire.internal.store.wire;

import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.tls.TlsChannel;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** A greeted connection at either end. From here on its socket does not block. */
public final class StoreChannel {
    private final Connection connection;
    private final SocketChannel socket;
    private final @Nullable TlsChannel tls;

    public StoreChannel(Connection connection) throws IOException {
        this.connection = connection;
        this.socket = connection.socket();
        this.tls = connection.tls();
        socket.configureBlocking(false);
        socket.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
        if (tls != null) {
            tls.moveTo(socket, 0);
        }
    }

    /** Returns a key that is interested in nothing yet. */
    public SelectionKey register(Selector selector) throws IOException {
        return socket.register(selector, 0);
    }

    public int read(ByteBuffer target) throws IOException {
        return tls == null ? socket.read(target) : tls.read(target);
    }

    /** Writes what the socket takes, and returns whether that was everything. */
    public boolean send(Outbox outbox) throws IOException {
        return tls == null ? outbox.writeTo(socket) : outbox.writeTo(tls) && tls.flush();
    }

    /** Returns whether there is input of which a selector knows nothing. */
    public boolean hasBufferedInput() {
        return tls != null && tls.hasBufferedInput();
    }

    /** Returns whether bytes that have left an outbox still wait for the socket. */
    public boolean hasPendingOutput() {
        return tls != null && tls.hasPendingOutput();
    }

    public void shutdownOutput() throws IOException {
        socket.shutdownOutput();
    }

    public void close() {
        connection.close();
    }
}
