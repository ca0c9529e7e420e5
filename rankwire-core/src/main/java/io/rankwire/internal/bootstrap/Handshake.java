package io.rankwire.internal.bootstrap;

import io.rankwire.RankwireException;
import io.rankwire.internal.net.Decoder;
import io.rankwire.internal.net.Encoder;
import io.rankwire.internal.net.Token;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Opens every connection to a rank. It is the same in all protocol versions, so that a version can be refused by name.
 *
 * <pre>
 *   caller    magic, the listener's identity (or 0 for any), challenge (empty without a token)
 *   listener  magic, answer, challenge
 *   caller    proof      } only with a token; the caller goes first, so a stranger
 *   listener  proof      } gets nothing from which to guess the secret
 * </pre>
 */
final class Handshake {
    /** Raise it whenever a message or a frame changes. */
    static final int PROTOCOL_VERSION = 6;

    static final long ANY_LISTENER = 0;
    static final long LIMIT_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** "RANKWIRE" in ASCII. */
    private static final long MAGIC = 0x455249574B4E4152L;

    private static final String CALLER = "rankwire caller";
    private static final String LISTENER = "rankwire listener";

    private enum Answer {
        WELCOME,
        ANOTHER_LISTENER,
        TOKEN_REQUIRED,
        NO_TOKEN_HERE
    }

    private Handshake() {}

    /**
     * Connects to a rank.
     *
     * @throws IOException if that listener is not there
     * @throws RankwireException if the tokens differ
     */
    static Connection call(InetSocketAddress address, long identity, @Nullable Token token, long limitNanos)
            throws IOException {
        Connection connection = Connection.open(address, limitNanos);
        try {
            byte[] challenge = token == null ? new byte[0] : Token.challenge();
            connection.send(new Encoder().putLong(MAGIC).putLong(identity).putBytes(challenge));
            Decoder reply = connection.receive(Connection.SMALL_BYTES, limitNanos);
            Answer answer = reply.getLong() == MAGIC ? reply.getEnum(Answer.class) : Answer.ANOTHER_LISTENER;
            switch (answer) {
                case WELCOME -> {}
                case ANOTHER_LISTENER -> throw new IOException("something else listens there");
                case TOKEN_REQUIRED -> throw refused(address, "demands a token, and none is set here");
                case NO_TOKEN_HERE -> throw refused(address, "has no token, and one is set here");
            }
            if (token != null) {
                byte[] theirs = reply.getBytes();
                connection.send(new Encoder().putBytes(token.prove(CALLER, challenge, theirs)));
                byte[] proof =
                        connection.receive(Connection.SMALL_BYTES, limitNanos).getBytes();
                if (!token.accepts(proof, LISTENER, challenge, theirs)) {
                    throw refused(address, "has another token, so it may belong to another job");
                }
            }
            return connection;
        } catch (Decoder.Malformed e) {
            connection.close();
            throw new IOException("something else listens there", e);
        } catch (IOException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    private static RankwireException refused(InetSocketAddress address, String problem) {
        return new RankwireException("the rank at " + Addresses.text(address) + " " + problem
                + "; give all ranks of a job the same RANKWIRE_TOKEN");
    }

    /** Returns whether the caller may go on. */
    static boolean answer(Connection connection, long identity, @Nullable Token token, Runnable onWrongToken)
            throws IOException {
        Decoder greeting = connection.receive(Connection.SMALL_BYTES, LIMIT_NANOS);
        if (greeting.getLong() != MAGIC) {
            return false;
        }
        long wanted = greeting.getLong();
        byte[] theirs = greeting.getBytes();
        Answer answer = Answer.WELCOME;
        if (wanted != ANY_LISTENER && wanted != identity) {
            answer = Answer.ANOTHER_LISTENER;
        } else if (token != null && theirs.length != Token.CHALLENGE_BYTES) {
            answer = Answer.TOKEN_REQUIRED;
        } else if (token == null && theirs.length != 0) {
            answer = Answer.NO_TOKEN_HERE;
        }
        byte[] challenge = token == null ? new byte[0] : Token.challenge();
        connection.send(new Encoder().putLong(MAGIC).putEnum(answer).putBytes(challenge));
        if (answer != Answer.WELCOME || token == null) {
            return answer == Answer.WELCOME;
        }
        byte[] proof = connection.receive(Connection.SMALL_BYTES, LIMIT_NANOS).getBytes();
        boolean proven = token.accepts(proof, CALLER, theirs, challenge);
        connection.send(new Encoder().putBytes(proven ? token.prove(LISTENER, theirs, challenge) : new byte[0]));
        if (!proven) {
            onWrongToken.run();
        }
        return proven;
    }
}
