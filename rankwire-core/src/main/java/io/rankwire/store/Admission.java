package io.rankwire.store;

import io.rankwire.internal.net.Token;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/**
 * The server's side of the greeting on one connection: the magic number and then, with a token, the challenge and the
 * proof. The client proves itself first, so a stranger gets nothing against which to test guesses.
 */
final class Admission {
    private final @Nullable Token token;

    /** The request that must come next, or null once the client is admitted. */
    private @Nullable Op expected = Op.VALIDATE;

    private byte[] clientChallenge = {};
    private byte[] serverChallenge = {};

    Admission(@Nullable Token token) {
        this.token = token;
    }

    boolean isComplete() {
        return expected == null;
    }

    /** Judges a request by its op byte, so that nothing is stored for a stranger. A refusal may leave a reply. */
    void screen(Op op, Outbox reply) throws ProtocolException {
        if (expected == null) {
            if (op == Op.TOKEN_CHALLENGE && token == null) {
                reply.putLong(Protocol.TOKEN_UNKNOWN);
                throw new ProtocolException("the client has a token and this server has none");
            }
        } else if (op != expected) {
            if (expected == Op.TOKEN_CHALLENGE) {
                reply.putLong(Protocol.TOKEN_REQUIRED);
            }
            throw new ProtocolException("expected " + expected + ", but got " + op);
        }
    }

    /** Takes the next request of the greeting, which has passed {@link #screen}. */
    void accept(RequestParser request, Outbox reply) throws ProtocolException {
        if (request.op() == Op.VALIDATE && request.number(0) != Protocol.MAGIC) {
            throw new ProtocolException("the magic number is wrong");
        }
        if (token == null) {
            expected = null;
        } else if (request.op() == Op.VALIDATE) {
            expected = Op.TOKEN_CHALLENGE;
        } else if (request.op() == Op.TOKEN_CHALLENGE) {
            clientChallenge = request.bytes(0);
            serverChallenge = Token.challenge();
            reply.putLong(Protocol.TOKEN_ACCEPTED).putRaw(serverChallenge);
            expected = Op.TOKEN_PROOF;
        } else if (token.accepts(request.bytes(0), Protocol.CLIENT_ROLE, clientChallenge, serverChallenge)) {
            reply.putLong(Protocol.TOKEN_ACCEPTED);
            reply.putRaw(token.prove(Protocol.SERVER_ROLE, clientChallenge, serverChallenge));
            expected = null;
        } else {
            reply.putLong(Protocol.TOKEN_WRONG);
            throw new ProtocolException("the token is wrong");
        }
    }
}
