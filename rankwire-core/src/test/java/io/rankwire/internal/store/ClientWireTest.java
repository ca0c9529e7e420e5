package io.rankwire.internal.store;

import static io.rankwire.internal.store.Bytes.utf8;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.RankwireException;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The client against a server that is written out byte by byte. */
class ClientWireTest {
    private ServerSocket listener;
    private RawSocket server;
    private TcpStore client;

    @BeforeEach
    void connect() throws Exception {
        listener = RawSocket.listen();
        try (var connecting = Background.start(TcpStore.builder("127.0.0.1", listener.getLocalPort())::connect)) {
            server = RawSocket.accept(listener).greetClient();
            client = connecting.result();
        }
    }

    @AfterEach
    void close() throws IOException {
        client.close();
        server.close();
        listener.close();
    }

    /** Makes a call while playing the server: the script has a request, its reply, the next request, and so on. */
    private <T> T exchange(Callable<T> call, String... script) throws Exception {
        try (var caller = Background.start(call)) {
            for (int i = 0; i < script.length; i += 2) {
                server.expect(script[i]).send(script[i + 1]);
            }
            return caller.result();
        }
    }

    private void perform(Runnable call, String... script) throws Exception {
        exchange(Executors.callable(call), script);
    }

    @Test
    void writesAreFollowedByACount() throws Exception {
        var entries = new TreeMap<String, byte[]>();
        entries.put("a", utf8("1"));
        entries.put("b", utf8(""));
        perform(() -> client.prefixed("p").set("k", "v"), "01 #4 '/p/k #1 'v  07", "#1");
        perform(() -> client.multiSet(entries), "0b #2 #2 '/a #1 '1 #2 '/b #0  07", "#1");
        perform(() -> client.append("k", utf8("v")), "09 #2 '/k #1 'v  07", "#1");
        perform(() -> client.queuePush("q", utf8("v")), "0e #2 '/q #1 'v  07", "#1");
    }

    @Test
    void repliesAreDecoded() throws Exception {
        assertThat(exchange(() -> client.add("n", -2), "04 #2 '/n feffffffffffffff", "#40"))
                .isEqualTo(40);
        assertThat(exchange(() -> client.compareSet("k", utf8("a"), utf8("b")), "02 #2 '/k #1 'a #1 'b", "#1 'c"))
                .isEqualTo(utf8("c"));
        assertThat(exchange(() -> client.check(List.of("k")), "05 #1 #2 '/k", "00"))
                .isTrue();
        assertThat(exchange(() -> client.delete("k"), "08 #2 '/k", "#1")).isTrue();
        assertThat(exchange(client::keys, "11", "#3 #2 '/b #5 'init/ #2 '/a")).containsExactly("a", "b");
        assertThat(exchange(() -> client.queueLength("q"), "10 #2 '/q", "#7")).isEqualTo(7);
    }

    @Test
    void readsWaitFirst() throws Exception {
        String keys = " #2 #2 '/a #2 '/b";
        assertThat(exchange(() -> client.multiGet(List.of("a", "b")), "06" + keys, "00", "0a" + keys, "#1 'x #1 'y"))
                .containsExactly(utf8("x"), utf8("y"));
        String wait = "06 #1 #2 '/q";
        String pop = "0f #2 '/q";
        assertThat(exchange(
                        () -> client.queuePop("q", ofSeconds(30)), wait, "00", pop, "#0", wait, "00", pop, "#1 #1 'v"))
                .isEqualTo(utf8("v"));
        perform(() -> client.barrier("r", 3, ofSeconds(30)), "12 #2 '/r #3", "00", "07", "#1");
    }

    @Test
    void aLookSendsNoCompareSetWhereSomebodyMayWait() throws Exception {
        String check = "05 #1 #2 '/k";
        String get = "03 #2 '/k";
        assertThat(exchange(() -> client.tryGet("k"), check, "01")).isEmpty();
        assertThat(exchange(() -> client.tryGet("k"), check, "00", get, "#1 'v"))
                .contains(utf8("v"));
        assertThat(exchange(() -> client.tryGet("k"), check, "00", get, "#0", check, "01"))
                .isEmpty();
    }

    @Test
    void aWaitThatExpiresIsCancelledAndMayStillWin() throws Exception {
        Runnable await = () -> client.await(List.of("k"), ZERO);
        assertThatThrownBy(() -> perform(await, "06 #1 #2 '/k  0c", "01")).isInstanceOf(WaitTimeoutException.class);
        perform(await, "06 #1 #2 '/k  0c", "00 01", "07", "#1");
    }

    @Test
    void anOversizedReplyIsRefused() {
        assertThatThrownBy(() -> exchange(client::keys, "11", "#1 #8193"))
                .isExactlyInstanceOf(RankwireException.class)
                .hasMessageContaining("over the limit of 8192");
    }

    @Test
    void aFrozenServerEndsAWaitShortlyAfterItsLimit() {
        assertThatThrownBy(() -> client.get("k", ofMillis(10)))
                .isInstanceOf(WaitTimeoutException.class)
                .hasMessageContainingAll("127.0.0.1:" + client.port(), "did not answer");
    }

    @Test
    void aFrozenServerDoesNotHoldAnInterruptedThread() {
        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> client.add("n", 1)).isInstanceOf(WaitInterruptedException.class);
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void anOpThatTheServerLacksFailsAlone() throws Exception {
        try (var caller = Background.start(client::keys)) {
            server.expect("11").close();
            server = RawSocket.accept(listener).greetAgain();
            server.expect("07").send("#1");
            assertThatThrownBy(caller::result).hasMessageContaining("does not support listing keys");
        }
        server.close();
        try (var caller = Background.start(() -> client.delete("k"))) {
            server = RawSocket.accept(listener).greetAgain();
            server.expect("08 #2 '/k").send("#0");
            assertThat(caller.result()).isFalse();
        }
    }
}
