package io.rankwire.internal.store;

import static io.rankwire.internal.store.RawSocket.VALIDATE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.RankwireException;
import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.net.ServerSocket;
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

    /** The handshake's first message, which is for any listener and does not demand encryption. */
    private static final String GREETING = " 25000000 'RANKWIRE #0 11000000 '" + CHALLENGE + " 00";

    /** Its answer, with its length. */
    private static final int ANSWER_BYTES = 34;

    /** A proof's length as a message, and as a field. */
    private static final String PROOF = " 24000000 20000000";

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
                    .send(VALIDATE + " f3" + GREETING + set)
                    .expect("'RWTOKEN+")
                    .read(ANSWER_BYTES);
            skipsProof.socket().shutdownOutput();
            skipsProof.expectEnd();
            assertThat(host.keys()).isEmpty();
        }
    }

    @Test
    void aChallengeOfAnotherVersionIsAnsweredAndReported() throws IOException {
        List<String> refusals = new CopyOnWriteArrayList<>();
        try (TcpStore host = builder(0, "apple").onRefusal(refusals::add).host();
                RawSocket client = RawSocket.connect(host.port())) {
            client.send(VALIDATE + " f2 '" + CHALLENGE).expect("'RWTOKEN?").expectEnd();
            assertThat(refusals).containsExactly("a client at 127.0.0.1 that has another version of Rankwire");
        }
    }

    @Test
    void mutatedGreetingsGetNobodyIn() throws IOException {
        byte[] attempt = Bytes.wire(VALIDATE + " f3" + GREETING + PROOF + " '" + CHALLENGE.repeat(2) + " 01 #2 '/k #0");
        try (TcpStore host = builder(0, "apple").host()) {
            for (int seed = 0; seed < 200; seed++) {
                try (RawSocket client = RawSocket.connect(host.port())) {
                    client.send(Bytes.mutate(attempt, new Random(seed)))
                            .socket()
                            .shutdownOutput();
                    assertThat(client.read(100).length)
                            .as("seed %d", seed)
                            .isIn(Arrays.asList(0, 8, 8 + ANSWER_BYTES, 16 + ANSWER_BYTES));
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
            server.expect(VALIDATE + " f3").send("'RWTOKEN+").read(Bytes.wire(GREETING).length);
            byte[] clientsProof = server.send("1e000000 'RANKWIRE 00 11000000 '" + CHALLENGE + " 00")
                    .expect(PROOF)
                    .read(32);
            server.send(PROOF).send(clientsProof);
            assertThatThrownBy(client::result).hasMessageContainingAll("could not prove", "RANKWIRE_TOKEN");
        }
    }

    @Test
    void aServerThatHangsUpIsChallengedAgain() throws Exception {
        try (ServerSocket listener = RawSocket.listen();
                var client = Background.start(builder(listener.getLocalPort(), "apple")::connect)) {
            for (int attempt = 0; attempt < 3; attempt++) {
                RawSocket.accept(listener).expect(VALIDATE + " f3").close();
            }
            try (RawSocket server = RawSocket.accept(listener)) {
                server.expect(VALIDATE + " f3").send("'RWTOKEN-");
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
                RawSocket.accept(listener).expect(VALIDATE + " f3").close();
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
