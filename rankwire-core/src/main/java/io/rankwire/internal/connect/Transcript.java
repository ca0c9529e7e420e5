package io.rankwire.internal.connect;

import io.rankwire.internal.tls.TlsChannel;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.util.Arrays;

/**
 * What the two ends of a connection have said, over which each proves that it knows the {@link Token}.
 *
 * <p>Each end sends a greeting: a fresh challenge, and a byte that says whether it demands encryption. If either does, they
 * start TLS, and the proofs travel inside it. A proof covers both greetings and the session's channel binding. So
 * somebody on the path can neither take a demand out, nor pass proofs from one session to another.
 */
final class Transcript {
    static final int GREETING_BYTES = Token.CHALLENGE_BYTES + 1;

    private static final int DEMAND = Token.CHALLENGE_BYTES;

    private final byte[] greetings = new byte[2 * GREETING_BYTES];
    private byte[] binding = {};

    Transcript(byte[] clientGreeting, byte[] serverGreeting) throws ProtocolException {
        if (clientGreeting.length != GREETING_BYTES || serverGreeting.length != GREETING_BYTES) {
            throw new ProtocolException("a greeting of the wrong length");
        }
        System.arraycopy(clientGreeting, 0, greetings, 0, GREETING_BYTES);
        System.arraycopy(serverGreeting, 0, greetings, GREETING_BYTES, GREETING_BYTES);
    }

    /** Returns a fresh greeting for this end of a connection. */
    static byte[] greeting(Connection connection, boolean trustedNetwork) {
        InetAddress peer = connection.peerAddress();
        boolean withinHost = peer.isLoopbackAddress() || peer.equals(connection.localAddress());
        byte[] greeting = Arrays.copyOf(Token.challenge(), GREETING_BYTES);
        greeting[DEMAND] = (byte) (withinHost || trustedNetwork ? 0 : 1);
        return greeting;
    }

    boolean demandsEncryption() {
        return greetings[DEMAND] != 0 || greetings[GREETING_BYTES + DEMAND] != 0;
    }

    /** Adds the {@link TlsChannel#binding} of the session that the greetings demanded. */
    void bind(byte[] channelBinding) {
        binding = channelBinding;
    }

    byte[] prove(Token token, String role) {
        return token.prove(role, greetings, checkedBinding());
    }

    boolean accepts(byte[] proof, Token token, String role) {
        return token.accepts(proof, role, greetings, checkedBinding());
    }

    private byte[] checkedBinding() {
        if (demandsEncryption() && binding.length == 0) {
            throw new IllegalStateException("a proof must wait for the TLS session");
        }
        return binding;
    }
}
