package io.rankwire.internal.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a proof is good for. Ranks, stores and Gloo's Java ranks all have this one handshake. */
class HandshakeTest {
    private static final long MAGIC = 0x455249574B4E4152L;
    private static final long LISTENER = 7;
    private static final long LIMIT = Handshake.LIMIT_NANOS;
    private static final Token TOKEN = new Token("apple");
    private static final String CALLER = "rankwire rank caller 7";
    private static final Handshake HANDSHAKE = new Handshake("rank", TOKEN, false);

    @AutoClose
    private final Listener listener;

    private final InetSocketAddress address;

    HandshakeTest() throws IOException {
        listener = new Listener(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 1);
        address = new InetSocketAddress(InetAddress.getLoopbackAddress(), listener.port());
        listener.start("listener", caller -> {
            HANDSHAKE.answer(caller, LISTENER, () -> {});
            return false;
        });
    }

    private Connection connect() throws IOException {
        return Dialer.dialOnce(address, LIMIT, _ -> {});
    }

    private static byte[] greeting(boolean demandsEncryption) {
        byte[] greeting = new byte[Transcript.GREETING_BYTES];
        greeting[greeting.length - 1] = (byte) (demandsEncryption ? 1 : 0);
        return greeting;
    }

    /** Returns the listener's greeting. */
    private static byte[] greet(Connection connection, byte[] ours) throws IOException {
        connection.send(new Encoder().putLong(MAGIC).putLong(LISTENER).putBytes(ours));
        Decoder answer = connection.receive(Connection.SMALL_BYTES, LIMIT);
        assertThat(answer.getLong()).isEqualTo(MAGIC);
        assertThat(answer.getBoolean()).as("a refusal").isFalse();
        return answer.getBytes();
    }

    /** Returns the listener's proof, which is empty if it refuses the caller's. */
    private static byte[] present(Connection connection, byte[] proof) throws IOException {
        connection.send(new Encoder().putBytes(proof));
        return connection.receive(Connection.SMALL_BYTES, LIMIT).getBytes();
    }

    @Test
    void aProofWorksOnlyOnce() throws IOException {
        try (Connection honest = connect();
                Connection replaying = connect()) {
            Transcript transcript = new Transcript(greeting(false), greet(honest, greeting(false)));
            byte[] proof = transcript.prove(TOKEN, CALLER);
            assertThat(present(honest, proof)).isEqualTo(transcript.prove(TOKEN, "rankwire rank listener 7"));
            greet(replaying, greeting(false));
            assertThat(present(replaying, proof)).isEmpty();
        }
    }

    /** Somebody on the path has taken the demand for encryption out of the caller's greeting. */
    @Test
    void aProofCoversTheDemandForEncryption() throws IOException {
        try (Connection connection = connect()) {
            byte[] greetings = ByteBuffer.allocate(2 * Transcript.GREETING_BYTES)
                    .put(greeting(true))
                    .put(greet(connection, greeting(false)))
                    .array();
            assertThat(present(connection, TOKEN.prove(CALLER, greetings, new byte[0])))
                    .isEmpty();
        }
    }

    /** Somebody in the middle has one session with each end. */
    @ParameterizedTest
    @CsvSource({"false, 32", "true, 0"})
    void aProofFitsOnlyItsOwnTlsSession(boolean ofAnotherSession, int answerBytes) throws IOException {
        try (Connection connection = connect()) {
            Transcript transcript = new Transcript(greeting(true), greet(connection, greeting(true)));
            byte[] binding = connection.startTls(true, LIMIT);
            transcript.bind(ofAnotherSession ? new byte[binding.length] : binding);
            assertThat(present(connection, transcript.prove(TOKEN, CALLER))).hasSize(answerBytes);
        }
    }

    @Test
    void aProofForAStoreIsUselessAtARank() {
        assertThatThrownBy(() -> new Handshake("store", TOKEN, false).call(address, Handshake.ANY_LISTENER, LIMIT))
                .isInstanceOf(TokenMismatch.class);
    }

    /** The call goes through a forwarder, which has no token. */
    @ParameterizedTest
    @CsvSource({"7, 7, true", "0, 0, true", "5, 0, false", "5, 7, false"})
    void aCallReachesOnlyTheListenerThatItAskedFor(long asked, long forwarded, boolean proved) throws IOException {
        try (Listener forwarder = new Listener(new InetSocketAddress(address.getAddress(), 0), 1);
                Connection onward = connect()) {
            forwarder.start("forwarder", caller -> {
                Decoder opening = caller.receive(Connection.SMALL_BYTES, LIMIT);
                long magic = opening.getLong();
                assertThat(opening.getLong()).isEqualTo(asked);
                onward.send(new Encoder().putLong(magic).putLong(forwarded).putBytes(opening.getBytes()));
                pass(onward, caller);
                pass(caller, onward);
                pass(onward, caller);
                return false;
            });
            assertThat(call(new InetSocketAddress(address.getAddress(), forwarder.port()), asked))
                    .isEqualTo(proved);
        }
    }

    private static boolean call(InetSocketAddress address, long identity) throws IOException {
        try {
            HANDSHAKE.call(address, identity, LIMIT).close();
            return true;
        } catch (TokenMismatch refused) {
            return false;
        }
    }

    private static void pass(Connection from, Connection to) throws IOException {
        int length = from.read(Integer.BYTES, LIMIT).getInt();
        to.write(new Encoder().putBytes(from.read(length, LIMIT).array()));
    }
}
