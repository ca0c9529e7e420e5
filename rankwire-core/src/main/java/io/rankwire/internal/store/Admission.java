package io.rankwire.internal.store;

import io.rankwire.internal.connect.Token;
import io.rankwire.internal.connect.Transcript;
import io.rankwire.internal.diagnose.Warnings;
import java.net.ProtocolException;
import java.net.Socket;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The server's side of the greeting on one connection: the magic number and then, with a token, the challenge, TLS if
 * either end demands it, and the proof. The client proves itself first, so a stranger gets nothing against which to test
 * guesses.
 */
final class Admission {
    private final Security security;
    private final Socket socket;

    /** The request that must come next, or null once the client is admitted. */
    private @Nullable Op expected = Op.VALIDATE;

    private @Nullable Transcript transcript;
    private boolean awaitsTls;

    Admission(Security security, Socket socket) {
        this.security = security;
        this.socket = socket;
    }

    boolean isComplete() {
        return expected == null;
    }

    /** Returns whether a TLS handshake comes next, and then {@link #onTls}. */
    boolean awaitsTls() {
        return awaitsTls;
    }

    void onTls(byte[] channelBinding) {
        Objects.requireNonNull(transcript).bind(channelBinding);
        awaitsTls = false;
    }

    /** Judges a request by its op byte, so that nothing is stored for a stranger. A refusal may leave a reply. */
    void screen(Op op, Outbox reply) throws ProtocolException {
        if (expected == null) {
            if (op == Op.TOKEN_CHALLENGE && security.token() == null) {
                reply.putLong(Protocol.TOKEN_UNKNOWN);
                throw new ProtocolException("the client has a token and this server has none");
            }
        } else if (op != expected) {
            if (expected == Op.TOKEN_CHALLENGE) {
                reply.putLong(Protocol.TOKEN_REQUIRED);
                report("has no token");
            }
            throw new ProtocolException("expected " + expected + ", but got " + op);
        }
    }

    /** In place of the challenge, it is another version's challenge. The reply keeps that client from waiting. */
    void onUnknownOp(Outbox reply) {
        if (expected == Op.TOKEN_CHALLENGE) {
            reply.putLong(Protocol.TOKEN_REQUIRED);
            report("has another version of Rankwire");
        }
    }

    /** Takes the next request of the greeting, which has passed {@link #screen}. */
    void accept(RequestParser request, Outbox reply) throws ProtocolException {
        if (request.op() == Op.VALIDATE && request.number(0) != Protocol.MAGIC) {
            throw new ProtocolException("the magic number is wrong");
        }
        Token token = security.token();
        if (token == null) {
            expected = null;
        } else if (request.op() == Op.VALIDATE) {
            expected = Op.TOKEN_CHALLENGE;
        } else if (transcript == null) {
            byte[] ours = Transcript.greeting(socket, security.trustedNetwork());
            transcript = new Transcript(request.bytes(0), ours);
            awaitsTls = transcript.demandsEncryption();
            reply.putLong(Protocol.TOKEN_ACCEPTED).putRaw(ours);
            expected = Op.TOKEN_PROOF;
        } else if (transcript.accepts(request.bytes(0), token, Protocol.CLIENT_ROLE)) {
            reply.putLong(Protocol.TOKEN_ACCEPTED).putRaw(transcript.prove(token, Protocol.SERVER_ROLE));
            expected = null;
        } else {
            reply.putLong(Protocol.TOKEN_WRONG);
            report("has a different token");
            throw new ProtocolException("the token is wrong");
        }
    }

    private void report(String problem) {
        if (security.onRefusal() != null) {
            try {
                security.onRefusal()
                        .accept("a client at " + socket.getInetAddress().getHostAddress() + " that " + problem);
            } catch (RuntimeException e) {
                Warnings.log("the store's onRefusal action has failed: " + e);
            }
        }
    }
}
