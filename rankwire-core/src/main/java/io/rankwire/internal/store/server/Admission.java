package io.rankwire.internal.store.server;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.store.wire.Op;
import io.rankwire.internal.store.wire.Protocol;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.channels.Channels;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The server's side of a connection's greeting: PyTorch's magic number and then, if the store has a token, the {@link
 * Handshake}.
 *
 * @param onRefusal hears of the clients that are turned away for their token or their version
 */
record Admission(@Nullable Handshake handshake, Consumer<String> onRefusal) {
    /** Returns whether the caller may use the store. If not, it has been told so and has gone. */
    boolean admits(Connection caller) throws IOException {
        try {
            if (Protocol.isOpenedBy(caller) && isProved(caller)) {
                return true;
            }
        } catch (ProtocolException | Decoder.Malformed stranger) {
            // It is seen off like any other.
        }
        // A close with input unread would reset the connection, and could lose the verdict. The listener limits this
        // wait.
        caller.socket().shutdownOutput();
        Channels.newInputStream(caller.socket()).transferTo(OutputStream.nullOutputStream());
        return false;
    }

    private boolean isProved(Connection caller) throws IOException {
        if (handshake == null) {
            caller.admit();
            return true;
        }
        Op op = Op.withCode(
                Byte.toUnsignedInt(caller.read(1, Connection.NO_LIMIT).get()));
        if (op != Op.AUTHENTICATE) {
            report(caller, op == null ? "has another version of Rankwire" : "has no token");
            caller.write(new Encoder().putLong(Protocol.TOKEN_REQUIRED));
            return false;
        }
        caller.write(new Encoder().putLong(Protocol.TOKEN_ACCEPTED));
        handshake.answer(caller, Handshake.ANY_LISTENER, () -> report(caller, "has a different token"));
        return true;
    }

    /** Callers have threads of their own, and the action hears of one at a time. */
    private synchronized void report(Connection caller, String problem) {
        try {
            onRefusal.accept("a client at " + caller.peerAddress().getHostAddress() + " that " + problem);
        } catch (RuntimeException e) {
            Warnings.log("the store's onRefusal action has failed: " + e);
        }
    }
}
