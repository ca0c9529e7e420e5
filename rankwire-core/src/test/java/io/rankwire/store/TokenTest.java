package io.rankwire.store;

import static io.rankwire.store.RawSocket.VALIDATE;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.RankwireException;
import io.rankwire.internal.net.Token;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Who gets in, and what the others are told. */
class TokenTest {
    private static final String CHALLENGE = "0123456789abcdef";

    private static TcpStore.Builder builder(int port, String token) {
        TcpStore.Builder builder = TcpStore.builder("127.0.0.1", port);
        return token == null ? builder : builder.token(token);
    }

    @ParameterizedTest
    @CsvSource({"apple, pear, a different token", "apple, , demands a token", ", pear, has no token"})
    void aMismatchFailsAtOnce(String hostToken, String clientToken, String reason) {
        try (TcpStore host = builder(0, hostToken).host()) {
            assertThatThrownBy(builder(host.port(), clientToken)::connect)
                    .isExactlyInstanceOf(RankwireException.class)
                    .hasMessageContainingAll(reason, "RANKWIRE_TOKEN", "127.0.0.1:" + host.port())
                    .hasMessageNotContainingAny("apple", "pear");
            assertThat(host.add("n", 1)).isEqualTo(1);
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
                    .send(VALIDATE + " f0 '" + CHALLENGE + set)
                    .expect("'RWTOKEN+")
                    .read(16);
            skipsProof.expectEnd();
            assertThat(host.keys()).isEmpty();
        }
    }

    @Test
    void aProofWorksOnlyOnce() throws IOException {
        Token token = new Token("apple");
        byte[] ours = CHALLENGE.getBytes(US_ASCII);
        try (TcpStore host = builder(0, "apple").host();
                RawSocket honest = RawSocket.connect(host.port());
                RawSocket replaying = RawSocket.connect(host.port())) {
            byte[] theirs =
                    honest.send(VALIDATE + " f0").send(ours).expect("'RWTOKEN+").read(16);
            byte[] proof = token.prove("rankwire store client", ours, theirs);
            honest.send("f1").send(proof).expect("'RWTOKEN+");
            assertThat(honest.read(32)).isEqualTo(token.prove("rankwire store server", ours, theirs));
            honest.send("07").expect("#1");

            replaying.send(VALIDATE + " f0").send(ours).expect("'RWTOKEN+").read(16);
            replaying.send("f1").send(proof).expect("'RWTOKEN!").expectEnd();
        }
    }

    @Test
    void mutatedGreetingsGetNobodyIn() throws IOException {
        byte[] attempt = Bytes.wire(VALIDATE + " f0 '" + CHALLENGE + " f1 '" + CHALLENGE.repeat(2) + " 01 #2 '/k #0");
        try (TcpStore host = builder(0, "apple").host()) {
            for (int seed = 0; seed < 200; seed++) {
                try (RawSocket client = RawSocket.connect(host.port())) {
                    client.send(Bytes.mutate(attempt, new Random(seed)))
                            .socket()
                            .shutdownOutput();
                    assertThat(client.read(100).length).as("seed %d", seed).isIn(Arrays.asList(0, 8, 24, 32));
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
            server.expect(VALIDATE + " f0").read(16);
            byte[] clientsProof =
                    server.send("'RWTOKEN+ '" + CHALLENGE).expect("f1").read(32);
            server.send("'RWTOKEN+").send(clientsProof);
            assertThatThrownBy(client::result).hasMessageContainingAll("could not prove", "RANKWIRE_TOKEN");
        }
    }

    @Test
    void aServerThatHangsUpIsChallengedAgain() throws Exception {
        try (ServerSocket listener = RawSocket.listen();
                var client = Background.start(builder(listener.getLocalPort(), "apple")::connect)) {
            for (int attempt = 0; attempt < 3; attempt++) {
                RawSocket.accept(listener).expect(VALIDATE + " f0").close();
            }
            try (RawSocket server = RawSocket.accept(listener)) {
                server.expect(VALIDATE + " f0").send("'RWTOKEN-");
                assertThatThrownBy(client::result).hasMessageContaining("has no token");
            }
        }
    }

    @Test
    void aServerThatHangsUpIsUsedWithoutTheTokenIfItMayBePyTorchs() throws Exception {
        try (ServerSocket listener = RawSocket.listen();
                var client = Background.start(
                        builder(listener.getLocalPort(), "apple").allowPyTorchServer(true)::connect)) {
            RawSocket.accept(listener).expect(VALIDATE + " f0").close();
            try (RawSocket server = RawSocket.accept(listener).greetClient()) {
                client.result().close();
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
