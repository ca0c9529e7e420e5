package io.rankwire.internal.store;

import static io.rankwire.internal.store.RawSocket.VALIDATE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.RankwireException;
import io.rankwire.internal.connect.Token;
import io.rankwire.internal.connect.Transcript;
import io.rankwire.internal.tls.TlsChannel;
import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Who gets in, and what the others are told. */
class TokenTest {
    private static final String CHALLENGE = "0123456789abcdef";

    /** A challenge that does not demand encryption. */
    private static final String GREETING = " '" + CHALLENGE + " 00";

    private static final String DEMAND = "'" + CHALLENGE + " 01";

    private static TcpStore.Builder builder(int port, String token) {
        TcpStore.Builder builder = TcpStore.builder("127.0.0.1", port);
        return token == null ? builder : builder.token(token);
    }

    @ParameterizedTest
    @CsvSource({
        "apple, pear, a different token, a different token",
        "apple, , demands a token, no token",
        ", pear, has no token,"
    })
    void aMismatchFailsAtOnce(String hostToken, String clientToken, String reason, String refusal) {
        List<String> refusals = new CopyOnWriteArrayList<>();
        try (TcpStore host = builder(0, hostToken).onRefusal(refusals::add).host()) {
            assertThatThrownBy(builder(host.port(), clientToken)::connect)
                    .isExactlyInstanceOf(RankwireException.class)
                    .hasMessageContainingAll(reason, "RANKWIRE_TOKEN", "~/.rankwire/token", "127.0.0.1:" + host.port())
                    .hasMessageNotContainingAny("apple", "pear");
            assertThat(host.add("n", 1)).isEqualTo(1);
            assertThat(String.join("", refusals))
                    .isEqualTo(refusal == null ? "" : "a client at 127.0.0.1 that has " + refusal);
        }
    }

    @Test
    void aStoreThatIsOpenToPyTorchServesAClientThatAllowsIt() {
        try (TcpStore host = builder(0, null).host();
                TcpStore client =
                        builder(host.port(), "apple").allowPyTorchServer(true).connect()) {
            client.set("k", "v");
            assertThat(host.getString("k")).isEqualTo("v");
        }
    }

    @Test
    void noRequestRunsBeforeTheProof() throws IOException {
        String set = " 01 #2 '/k #1 'v";
        try (TcpStore host = builder(0, "apple").host();
                RawSocket skipsChallenge = RawSocket.connect(host.port());
                RawSocket skipsProof = RawSocket.connect(host.port())) {
            skipsChallenge.send(VALIDATE + set).expect("'RWTOKEN?").expectEnd();
            skipsProof
                    .send(VALIDATE + " f2" + GREETING + set)
                    .expect("'RWTOKEN+")
                    .read(17);
            skipsProof.expectEnd();
            assertThat(host.keys()).isEmpty();
        }
    }

    @Test
    void aChallengeOfAnotherVersionIsAnsweredAndReported() throws IOException {
        List<String> refusals = new CopyOnWriteArrayList<>();
        try (TcpStore host = builder(0, "apple").onRefusal(refusals::add).host();
                RawSocket client = RawSocket.connect(host.port())) {
            client.send(VALIDATE + " f0 '" + CHALLENGE).expect("'RWTOKEN?").expectEnd();
            assertThat(refusals).containsExactly("a client at 127.0.0.1 that has another version of Rankwire");
        }
    }

    @Test
    void aProofWorksOnlyOnce() throws IOException {
        Token token = new Token("apple");
        byte[] ours = Bytes.wire(GREETING.strip());
        try (TcpStore host = builder(0, "apple").host();
                RawSocket honest = RawSocket.connect(host.port());
                RawSocket replaying = RawSocket.connect(host.port())) {
            byte[] theirs =
                    honest.send(VALIDATE + " f2").send(ours).expect("'RWTOKEN+").read(17);
            byte[] proof = new Transcript(ours, theirs).prove(token, "rankwire store client");
            honest.send("f1").send(proof).expect("'RWTOKEN+");
            assertThat(honest.read(32)).isEqualTo(new Transcript(ours, theirs).prove(token, "rankwire store server"));
            honest.send("07").expect("#1");

            replaying.send(VALIDATE + " f2").send(ours).expect("'RWTOKEN+").read(17);
            replaying.send("f1").send(proof).expect("'RWTOKEN!").expectEnd();
        }
    }

    /** Somebody on the path has taken the demand for encryption out of the client's challenge. */
    @Test
    void aProofCoversTheDemandForEncryption() throws IOException {
        try (TcpStore host = builder(0, "apple").host();
                RawSocket client = RawSocket.connect(host.port())) {
            byte[] theirs =
                    client.send(VALIDATE + " f2" + GREETING).expect("'RWTOKEN+").read(17);
            byte[] greetings =
                    ByteBuffer.allocate(34).put(Bytes.wire(DEMAND)).put(theirs).array();
            byte[] proof = new Token("apple").prove("rankwire store client", greetings, new byte[0]);
            client.send("f1").send(proof).expect("'RWTOKEN!").expectEnd();
        }
    }

    /** Somebody in the middle has one session with each end. */
    @ParameterizedTest
    @CsvSource({"false, RWTOKEN+", "true, RWTOKEN!"})
    void aProofFitsOnlyItsOwnTlsSession(boolean ofAnotherSession, String verdict) throws IOException {
        try (TcpStore host = builder(0, "apple").host();
                SocketChannel socket = SocketChannel.open(new InetSocketAddress(host.serverAddress(), host.port()))) {
            RawSocket plain = new RawSocket(socket.socket()).send(VALIDATE + " f2 " + DEMAND);
            Transcript transcript =
                    new Transcript(Bytes.wire(DEMAND), plain.expect("'RWTOKEN+").read(17));
            TlsChannel tls = TlsChannel.client(socket);
            assertThat(tls.handshake()).isTrue();
            transcript.bind(ofAnotherSession ? new byte[32] : tls.binding());
            tls.write(ByteBuffer.wrap(Bytes.wire("f1")));
            tls.write(ByteBuffer.wrap(transcript.prove(new Token("apple"), "rankwire store client")));
            ByteBuffer answer = ByteBuffer.allocate(8);
            while (answer.hasRemaining()) {
                assertThat(tls.read(answer)).isNotNegative();
            }
            assertThat(answer.array()).asString().isEqualTo(verdict);
        }
    }

    @Test
    void mutatedGreetingsGetNobodyIn() throws IOException {
        byte[] attempt = Bytes.wire(VALIDATE + " f2" + GREETING + " f1 '" + CHALLENGE.repeat(2) + " 01 #2 '/k #0");
        try (TcpStore host = builder(0, "apple").host()) {
            for (int seed = 0; seed < 200; seed++) {
                try (RawSocket client = RawSocket.connect(host.port())) {
                    client.send(Bytes.mutate(attempt, new Random(seed)))
                            .socket()
                            .shutdownOutput();
                    assertThat(client.read(100).length).as("seed %d", seed).isIn(Arrays.asList(0, 8, 25, 33));
                }
            }
            assertThat(host.keys()).isEmpty();
        }
    }

    @Test
    void aServerMustProveItselfToo() throws Exception {
        try (ServerSocket listener = RawSocket.listen();
                var client = Background.start(builder(listener.getLocalPort(), "apple")::connect);
                RawSocket server = RawSocket.accept(listener)) {
            server.expect(VALIDATE + " f2").read(17);
            byte[] clientsProof =
                    server.send("'RWTOKEN+" + GREETING).expect("f1").read(32);
            server.send("'RWTOKEN+").send(clientsProof);
            assertThatThrownBy(client::result).hasMessageContainingAll("could not prove", "RANKWIRE_TOKEN");
        }
    }

    @Test
    void aServerThatHangsUpIsChallengedAgain() throws Exception {
        try (ServerSocket listener = RawSocket.listen();
                var client = Background.start(builder(listener.getLocalPort(), "apple")::connect)) {
            for (int attempt = 0; attempt < 3; attempt++) {
                RawSocket.accept(listener).expect(VALIDATE + " f2").close();
            }
            try (RawSocket server = RawSocket.accept(listener)) {
                server.expect(VALIDATE + " f2").send("'RWTOKEN-");
                assertThatThrownBy(client::result).hasMessageContaining("has no token");
            }
        }
    }

    @Test
    void aServerThatHangsUpIsUsedWithoutTheTokenIfItMayBePyTorchs() throws Exception {
        try (ServerSocket listener = RawSocket.listen();
                var client = Background.start(
                        builder(listener.getLocalPort(), "apple").allowPyTorchServer(true)::connect)) {
            for (int challenge = 0; challenge < 2; challenge++) {
                RawSocket.accept(listener).expect(VALIDATE + " f2").close();
            }
            try (RawSocket server = RawSocket.accept(listener).greetClient()) {
                try (TcpStore store = client.result()) {
                    assertThat(store.isAuthenticated()).isFalse();
                }
                server.expectEnd();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"0.0.0.0", "::", "node7", "192.0.2.1"})
    void aStoreWithoutATokenIsNotHostedBeyondLoopback(String host) {
        assertThatThrownBy(TcpStore.builder(host, 0).trustedNetwork(false)::host)
                .isExactlyInstanceOf(RankwireException.class)
                .hasMessageContainingAll(host, "beyond loopback without a token", "RANKWIRE_TRUSTED_NETWORK=true");
    }
}
