package io.rankwire.internal.store;

import static io.rankwire.internal.store.Bytes.utf8;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.UnixOperatingSystemMXBean;
import io.rankwire.RankwireException;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.store.wire.StoreAddress;
import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.nio.channels.SocketChannel;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Addresses, start-up, endings, and the calls that only the TCP store has. */
class TcpStoreTest {
    private static TcpStore.Builder at(int port) {
        return TcpStore.builder("127.0.0.1", port);
    }

    private static int freePort() throws IOException {
        try (ServerSocket listener = RawSocket.listen()) {
            return listener.getLocalPort();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"127.0.0.1", "localhost", "::1", "[::1]"})
    void worksOnLoopbackOfBothFamilies(String name) throws IOException {
        InetAddress address = InetAddress.getByName(name);
        assumeTrue(NetworkInterface.getByInetAddress(address) != null, "no IPv6 here");
        try (TcpStore host = TcpStore.builder(name, 0).host();
                TcpStore client = TcpStore.builder(name, host.port()).connect()) {
            host.set("k", "v");
            assertThat(client.getString("k")).isEqualTo("v");
            assertThat(client.port()).isEqualTo(host.port());
            assertThat(client.serverAddress()).isEqualTo(host.serverAddress()).isEqualTo(address);
            assertThat(client.localAddress()).isEqualTo(address);
        }
    }

    @ParameterizedTest
    @CsvSource({"LocalHost, 127.0.0.1", "127.0.0.2, 127.0.0.2", "192.0.2.1, 192.0.2.1", "[2001:db8::1], 2001:db8::1"})
    void anAddressListensOnItselfAlone(String host, String expected) {
        assertThat(new StoreAddress(host, 1).listeningAddress().getAddress())
                .isEqualTo(InetAddress.ofLiteral(expected));
    }

    @Test
    void aNameListensEverywhere() {
        assertThat(new StoreAddress("node7", 1).listeningAddress().getAddress().isAnyLocalAddress())
                .isTrue();
    }

    @Test
    void aClientMayStartFirst() throws Exception {
        TcpStore.Builder builder = at(freePort());
        try (var early = Background.start(builder::connect)) {
            early.assertBlocked();
            try (TcpStore host = builder.host();
                    TcpStore client = early.result()) {
                client.set("k", "v");
                assertThat(host.getString("k")).isEqualTo("v");
            }
        }
    }

    @Test
    void connectingTimesOutOrIsInterrupted() throws Exception {
        int port = freePort();
        assertThatThrownBy(at(port).timeout(ofMillis(50))::connect)
                .isInstanceOf(WaitTimeoutException.class)
                .hasMessageContainingAll("127.0.0.1:" + port, "50 ms", "has started");
        Thread.currentThread().interrupt();
        assertThatThrownBy(at(port)::connect).isInstanceOf(WaitInterruptedException.class);
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void aSocketThatReachesItselfIsNotAServer() throws IOException {
        try (Connection connection = new Connection()) {
            SocketChannel channel = connection.socket();
            channel.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            var itself = (InetSocketAddress) channel.getLocalAddress();
            assertThatThrownBy(() -> connection.connect(itself, Handshake.LIMIT_NANOS))
                    .isInstanceOf(IOException.class)
                    .isNotInstanceOf(BindException.class);
            channel.close();
            at(itself.getPort()).host().close();
        }
    }

    @Test
    void aPortInUseIsNamed() throws IOException {
        try (ServerSocket squatter = RawSocket.listen()) {
            assertThatThrownBy(at(squatter.getLocalPort())::host)
                    .isExactlyInstanceOf(RankwireException.class)
                    .hasMessageContainingAll("port " + squatter.getLocalPort() + " is already in use", "another port")
                    .hasCauseInstanceOf(BindException.class);
        }
    }

    @Test
    void anotherKindOfServerIsNamedAtOnce() throws Exception {
        try (ServerSocket listener = RawSocket.listen();
                var client = Background.start(at(listener.getLocalPort())::connect);
                RawSocket server = RawSocket.accept(listener)) {
            server.send(utf8("HTTP/1.1 400 Bad Request\r\n\r\n"));
            assertThatThrownBy(client::result)
                    .isExactlyInstanceOf(RankwireException.class)
                    .hasMessageContaining(listener.getLocalPort() + " is not a store");
        }
    }

    @Test
    void aSilentServerIsNamedAtTheTimeout() throws IOException {
        try (ServerSocket silent = RawSocket.listen()) {
            assertThatThrownBy(at(silent.getLocalPort()).timeout(ofMillis(50))::connect)
                    .isInstanceOf(WaitTimeoutException.class)
                    .hasMessageContaining("does not answer");
        }
    }

    @Test
    @SuppressWarnings("try") // The host is closed early on purpose.
    void aLostServerIsNamedAndItsSuccessorIsNotUsed() throws Exception {
        try (TcpStore host = at(0).host();
                TcpStore client = at(host.port()).connect();
                var waiter = Background.start(() -> client.get("never"))) {
            String lost = "lost the store at 127.0.0.1:" + host.port();
            waiter.assertBlocked();
            host.close();
            assertThatThrownBy(waiter::result)
                    .isExactlyInstanceOf(RankwireException.class)
                    .hasMessageContaining(lost);
            try (TcpStore successor = at(host.port()).host()) {
                assertThatThrownBy(() -> client.set("k", "v")).hasMessageContaining(lost);
                assertThat(successor.keys()).isEmpty();
            }
        }
    }

    @Test
    void queuesAreFirstInFirstOut() throws Exception {
        try (TcpStore store = at(0).host();
                var consumer = Background.start(() -> store.queuePop("q", ofSeconds(30)))) {
            consumer.assertBlocked();
            store.queuePush("q", utf8("1"));
            store.queuePush("q", utf8("2"));
            assertThat(consumer.result()).isEqualTo(utf8("1"));
            assertThat(store.queueLength("q")).isEqualTo(1);
            assertThat(store.queuePop("q", ZERO)).isEqualTo(utf8("2"));
            assertThatThrownBy(() -> store.queuePop("q", ZERO)).isInstanceOf(WaitTimeoutException.class);
        }
    }

    @Test
    void aBarrierHoldsUntilAllHaveCome() throws Exception {
        try (TcpStore store = at(0).host();
                var first = Background.start(() -> {
                    store.barrier("b", 2, ofSeconds(30));
                    return store.getString("b");
                })) {
            first.assertBlocked();
            store.barrier("b", 2, ofSeconds(30));
            assertThat(first.result()).isEqualTo("2");
            assertThatThrownBy(() -> store.barrier("c", 2, ofMillis(10))).isInstanceOf(WaitTimeoutException.class);
        }
    }

    @Test
    void badSettingsAreRefused() {
        assertThatIllegalArgumentException().isThrownBy(() -> TcpStore.builder(" ", 1));
        assertThatIllegalArgumentException().isThrownBy(() -> at(65_536));
        assertThatIllegalArgumentException().isThrownBy(() -> at(0).connect());
        assertThatIllegalArgumentException().isThrownBy(() -> at(0).timeout(ZERO));
        assertThatIllegalArgumentException().isThrownBy(() -> at(0).token(""));
    }

    @Test
    @DisabledOnOs(OS.WINDOWS)
    @SuppressWarnings("try") // The host is closed first, which leaves its connections waiting on the port.
    void twoHundredLivesOnOnePortLeakNothing() throws IOException {
        var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        int port = freePort();
        at(port).token("warm-up").host().close();
        long descriptors = system.getOpenFileDescriptorCount();
        for (int life = 0; life < 200; life++) {
            TcpStore.Builder builder = at(port).token("life " + life);
            try (TcpStore host = builder.host();
                    TcpStore client = builder.connect()) {
                assertThat(client.add("n", 1)).isEqualTo(1);
                assertThatThrownBy(builder::host).hasCauseInstanceOf(BindException.class);
                assertThatThrownBy(at(port)::connect).hasMessageContaining("token");
                host.close();
            }
        }
        assertThat(system.getOpenFileDescriptorCount()).isLessThanOrEqualTo(descriptors + 5);
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(t -> t.getName().equals("rankwire-store-" + port));
    }

    @Test
    @SuppressWarnings("try") // The host is closed early on purpose.
    void anIdleClientDoesNotGoOnWithItsServersSuccessor() {
        try (TcpStore host = at(0).host();
                TcpStore client = at(host.port()).connect()) {
            host.close();
            try (TcpStore successor = at(host.port()).host()) {
                assertThatThrownBy(client::keys).hasMessageContaining("lost the store");
                assertThatThrownBy(() -> client.add("n", 1)).hasMessageContaining("lost the store");
                assertThat(successor.keys()).isEmpty();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"v", ""})
    @SuppressWarnings("try") // The host is closed early on purpose.
    void aHostMayCloseRightAfterItHasReleasedAGet(String value) throws Exception {
        for (int i = 0; i < 3; i++) {
            try (TcpStore host = at(0).host();
                    TcpStore client = at(host.port()).connect();
                    var waiter = Background.start(() -> client.getString("k"))) {
                waiter.assertBlocked();
                host.set("k", value);
                host.close();
                assertThat(waiter.result()).isEqualTo(value);
            }
        }
    }

    @Test
    void spacesAroundAHostOrATokenDoNotCount() {
        try (TcpStore host = TcpStore.builder(" 127.0.0.1\r\n", 0)
                        .token("secret\r\n")
                        .host();
                TcpStore client =
                        at(host.port()).token(" secret").timeout(ofSeconds(30)).connect()) {
            assertThat(client.add("n", 1)).isEqualTo(1);
        }
        assertThatIllegalArgumentException().isThrownBy(() -> at(0).token(" \n"));
    }
}
