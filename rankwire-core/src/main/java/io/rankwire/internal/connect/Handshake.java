package io.rankwire.internal.connect;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;

/**
 * How the two ends of a connection prove that they know the token, and agree on encryption. The protocol version comes
 * after it, so that a version can be refused by name.
 *
 * <pre>
 *   caller    magic, the listener's identity (or 0 for any), greeting
 *   listener  magic, answer, greeting
 *   both      the TLS handshake, if either greeting demands it; see {@link Transcript}
 *   caller    proof      } the caller goes first, so a stranger who calls
 *   listener  proof      } gets nothing from which to guess the secret
 * </pre>
 *
 * @param service what the listener is, such as {@code rank} or {@code store}; a proof for one is useless at another
 */
public record Handshake(String service, Token token, boolean trustedNetwork) {
    /** Raise it whenever a message or a frame changes. */
    public static final int PROTOCOL_VERSION = 14;

    public static final long ANY_LISTENER = 0;
    public static final long LIMIT_NANOS = PendingConnections.LIMIT_NANOS;

    /** "RANKWIRE" in ASCII. */
    private static final long MAGIC = 0x455249574B4E4152L;

    private static final String CALLER = "caller";
    private static final String LISTENER = "listener";

    private enum Answer {
        WELCOME,
        ANOTHER_LISTENER,
        ANOTHER_HANDSHAKE
    }

    /** Dials a listener and does the caller's part. The limit is for each step. */
    public Connection call(InetSocketAddress address, long identity, long limitNanos) throws IOException {
        return Dialer.dial(
                address, limitNanos, connection -> prove(connection, Addresses.text(address), identity, limitNanos));
    }

    /**
     * Does the caller's part.
     *
     * @param address the listener's, as errors show it
     * @throws IOException if that listener is not there
     * @throws Failure if the tokens differ
     */
    public void prove(Connection connection, String address, long identity, long limitNanos) throws IOException {
        String listener = "the " + service + " at " + address;
        try {
            Transcript transcript = greet(connection, listener, identity, limitNanos);
            if (transcript.demandsEncryption()) {
                transcript.bind(startTls(connection, limitNanos));
            }
            connection.send(new Encoder().putBytes(transcript.prove(token, role(CALLER, identity))));
            byte[] proof =
                    connection.receive(Connection.SMALL_BYTES, limitNanos).getBytes();
            if (!transcript.accepts(proof, token, role(LISTENER, identity))) {
                throw new TokenMismatch(listener
                        + (proof.length == 0
                                ? " has a different token from this process"
                                : " could not prove that it knows the token"));
            }
        } catch (Decoder.Malformed e) {
            throw new ProtocolException("something else listens there");
        }
    }

    private Transcript greet(Connection connection, String listener, long identity, long limitNanos)
            throws IOException {
        byte[] ours = Transcript.greeting(connection, trustedNetwork);
        connection.send(new Encoder().putLong(MAGIC).putLong(identity).putBytes(ours));
        Decoder reply = connection.receive(Connection.SMALL_BYTES, limitNanos);
        return switch (reply.getLong() == MAGIC ? reply.getEnum(Answer.class) : Answer.ANOTHER_LISTENER) {
            case WELCOME -> new Transcript(ours, reply.getBytes());
            case ANOTHER_LISTENER -> throw new Decoder.Malformed("the answer of another listener");
            case ANOTHER_HANDSHAKE ->
                throw new Failure(listener + " has another handshake; use the same version of Rankwire everywhere");
        };
    }

    private static byte[] startTls(Connection connection, long limitNanos) throws IOException {
        try {
            return connection.startTls(true, limitNanos);
        } catch (SocketTimeoutException e) {
            throw e;
        } catch (IOException e) {
            throw new IOException("the TLS handshake failed (" + e.getMessage() + "); see the other end's log", e);
        }
    }

    /**
     * Does the listener's part, whose time the listener limits, and admits the caller.
     *
     * @param onWrongToken runs before a caller learns that it has another token
     * @throws IOException unless the caller has proved itself
     */
    public void answer(Connection connection, long identity, Runnable onWrongToken) throws IOException {
        Decoder opening = connection.receive(Connection.SMALL_BYTES, Connection.NO_LIMIT);
        if (opening.getLong() != MAGIC) {
            throw new ProtocolException("the magic number is wrong");
        }
        long wanted = opening.getLong();
        byte[] theirs = opening.getBytes();
        Answer answer = Answer.WELCOME;
        if (wanted != ANY_LISTENER && wanted != identity) {
            answer = Answer.ANOTHER_LISTENER;
        } else if (theirs.length != Transcript.GREETING_BYTES) {
            answer = Answer.ANOTHER_HANDSHAKE;
        }
        byte[] ours = Transcript.greeting(connection, trustedNetwork);
        connection.send(new Encoder().putLong(MAGIC).putEnum(answer).putBytes(ours));
        if (answer != Answer.WELCOME) {
            throw new ProtocolException("the caller wants " + answer);
        }
        Transcript transcript = new Transcript(theirs, ours);
        if (transcript.demandsEncryption()) {
            transcript.bind(connection.startTls(false, Connection.NO_LIMIT));
        }
        byte[] proof =
                connection.receive(Connection.SMALL_BYTES, Connection.NO_LIMIT).getBytes();
        if (!transcript.accepts(proof, token, role(CALLER, wanted))) {
            onWrongToken.run();
            connection.sendIfAlive(new Encoder().putBytes(new byte[0]));
            throw new ProtocolException("the token is wrong");
        }
        // Once it has our proof, the caller counts on the connection.
        connection.admit();
        connection.send(new Encoder().putBytes(transcript.prove(token, role(LISTENER, wanted))));
    }

    /** A proof names the listener that was asked for, so whoever takes over a dead rank's port cannot pass the call on. */
    private String role(String end, long wanted) {
        return "rankwire " + service + " " + end + " " + wanted;
    }
}
