package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.PendingConnections;
import io.rankwire.internal.connect.Token;
import io.rankwire.internal.connect.Transcript;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.tls.TlsChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.locks.LockSupport;

/**
 * Opens every connection to a rank. The protocol version comes after it, so that a version can be refused by name.
 *
 * <pre>
 *   caller    magic, the listener's identity (or 0 for any), greeting
 *   listener  magic, answer, greeting
 *   both      the TLS handshake, if either greeting demands it; see {@link Transcript}
 *   caller    proof      } the caller goes first, so a stranger who calls
 *   listener  proof      } gets nothing from which to guess the secret
 * </pre>
 */
record Handshake(Token token, boolean trustedNetwork) {
    /** Raise it whenever a message or a frame changes. */
    static final int PROTOCOL_VERSION = 7;

    static final long ANY_LISTENER = 0;
    static final long LIMIT_NANOS = PendingConnections.LIMIT_NANOS;

    /** "RANKWIRE" in ASCII. */
    private static final long MAGIC = 0x455249574B4E4152L;

    private static final String CALLER = "rankwire caller";
    private static final String LISTENER = "rankwire listener";

    private static final long FIRST_RETRY_NANOS = 1_000_000;
    private static final long LAST_RETRY_NANOS = 256_000_000;

    private enum Answer {
        WELCOME,
        ANOTHER_LISTENER,
        ANOTHER_HANDSHAKE
    }

    /**
     * Connects to a rank. One that is flooded may hang up during the handshake, so that is tried a few times.
     *
     * @throws IOException if that listener is not there
     * @throws Failure if the tokens differ
     */
    Connection call(InetSocketAddress address, long identity, long limitNanos) throws IOException {
        long startNanos = System.nanoTime();
        for (long pauseNanos = FIRST_RETRY_NANOS; ; pauseNanos *= 2) {
            Connection connection = Connection.open(address, limitNanos);
            boolean proved = false;
            try {
                prove(connection, address, identity, limitNanos);
                proved = true;
                return connection;
            } catch (Decoder.Malformed e) {
                throw new IOException("something else listens there", e);
            } catch (IOException hungUp) {
                if (pauseNanos > LAST_RETRY_NANOS || System.nanoTime() - startNanos > limitNanos) {
                    throw hungUp;
                }
            } finally {
                if (!proved) {
                    connection.close();
                }
            }
            LockSupport.parkNanos(pauseNanos);
        }
    }

    private void prove(Connection connection, InetSocketAddress address, long identity, long limitNanos)
            throws IOException {
        byte[] ours = Transcript.greeting(connection.socket().socket(), trustedNetwork);
        connection.send(new Encoder().putLong(MAGIC).putLong(identity).putBytes(ours));
        Decoder reply = connection.receive(Connection.SMALL_BYTES, limitNanos);
        switch (reply.getLong() == MAGIC ? reply.getEnum(Answer.class) : Answer.ANOTHER_LISTENER) {
            case WELCOME -> {}
            case ANOTHER_LISTENER -> throw new Decoder.Malformed("the answer of another listener");
            case ANOTHER_HANDSHAKE ->
                throw refused(address, "has another handshake; use the same version of Rankwire everywhere");
        }
        Transcript transcript = new Transcript(ours, reply.getBytes());
        if (transcript.demandsEncryption()) {
            transcript.bind(connection.startTls(true, limitNanos));
        }
        connection.send(new Encoder().putBytes(transcript.prove(token, role(CALLER, identity))));
        byte[] proof = connection.receive(Connection.SMALL_BYTES, limitNanos).getBytes();
        if (!transcript.accepts(proof, token, role(LISTENER, identity))) {
            throw refused(
                    address,
                    "has another token, so it may belong to another job; give all ranks of a job the same"
                            + " RANKWIRE_TOKEN, or every host the same ~/.rankwire/token");
        }
    }

    /** A proof names the listener that was asked for, so whoever takes over a dead rank's port cannot pass the call on. */
    private static String role(String end, long wanted) {
        return end + " " + wanted;
    }

    private static Failure refused(InetSocketAddress address, String problem) {
        return new Failure("the rank at " + Addresses.text(address) + " " + problem);
    }

    /** Answers a caller that is pending, which is what limits its time. Returns whether it is proved, and so pending no more. */
    boolean answer(Connection connection, long identity, PendingConnections pending) throws IOException {
        Decoder opening = connection.receive(Connection.SMALL_BYTES, Connection.NO_LIMIT);
        if (opening.getLong() != MAGIC) {
            return false;
        }
        long wanted = opening.getLong();
        byte[] theirs = opening.getBytes();
        Answer answer = Answer.WELCOME;
        if (wanted != ANY_LISTENER && wanted != identity) {
            answer = Answer.ANOTHER_LISTENER;
        } else if (theirs.length != Transcript.GREETING_BYTES) {
            answer = Answer.ANOTHER_HANDSHAKE;
        }
        pending.onGreeted(connection);
        byte[] ours = Transcript.greeting(connection.socket().socket(), trustedNetwork);
        connection.send(new Encoder().putLong(MAGIC).putEnum(answer).putBytes(ours));
        if (answer != Answer.WELCOME) {
            return false;
        }
        Transcript transcript = new Transcript(theirs, ours);
        if (transcript.demandsEncryption()) {
            transcript.bind(connection.startTls(false, Connection.NO_LIMIT));
        }
        byte[] proof =
                connection.receive(Connection.SMALL_BYTES, Connection.NO_LIMIT).getBytes();
        if (!transcript.accepts(proof, token, role(CALLER, wanted))) {
            connection.sendIfAlive(new Encoder().putBytes(new byte[0]));
            return false;
        }
        // Once it has our proof, the caller counts on the connection.
        pending.remove(connection);
        TlsChannel tls = connection.tls();
        if (tls != null) {
            tls.onClientProved();
        }
        connection.send(new Encoder().putBytes(transcript.prove(token, role(LISTENER, wanted))));
        return true;
    }
}
