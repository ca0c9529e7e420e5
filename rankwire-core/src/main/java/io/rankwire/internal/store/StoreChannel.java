package io.rankwire.internal.store;

import io.rankwire.internal.tls.TlsChannel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The bytes of a connection at either end: a non-blocking socket, to which the greeting may add TLS. */
final class StoreChannel {
    private final SocketChannel socket;
    private @Nullable TlsChannel tls;

    StoreChannel(SocketChannel socket) {
        this.socket = socket;
    }

    void startTls(boolean client) throws IOException {
        tls = client ? TlsChannel.client(socket) : TlsChannel.server(socket);
    }

    /** Advances the TLS handshake. Returns the channel binding once that is complete. */
    byte @Nullable [] handshake() throws IOException {
        TlsChannel session = Objects.requireNonNull(tls);
        return session.handshake() ? session.binding() : null;
    }

    void onClientProved() {
        if (tls != null) {
            tls.onClientProved();
        }
    }

    int read(ByteBuffer target) throws IOException {
        return tls == null ? socket.read(target) : tls.read(target);
    }

    /** Writes what the socket takes, and returns whether that was everything. */
    boolean send(Outbox outbox) throws IOException {
        return tls == null ? outbox.writeTo(socket) : outbox.writeTo(tls) && tls.flush();
    }

    /** Returns whether there is input of which a selector knows nothing. */
    boolean hasBufferedInput() {
        return tls != null && tls.hasBufferedInput();
    }

    /** Returns whether bytes that have left an outbox still wait for the socket. */
    boolean hasPendingOutput() {
        return tls != null && tls.hasPendingOutput();
    }
}
