package io.rankwire.gloo.internal.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.Options;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import io.rankwire.WaitTimeoutException;
import io.rankwire.gloo.PyTorch;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.store.Store;
import io.rankwire.store.TcpStore;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Ports;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Warnings;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URISyntaxException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Start-ups in this JVM, some against a peer that the test plays by hand. */
@Execution(ExecutionMode.CONCURRENT)
class StartUpTest {
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    /** The greatest address on loopback, so its rank is the one that calls. */
    private static final InetSocketAddress CALLER = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.2"), 1);

    private final int port = Ports.free();

    private Options.Builder options(int rank, int size) {
        return Options.builder()
                .backend("gloo")
                .initMethod("tcp://127.0.0.1:" + port)
                .rank(rank)
                .worldSize(size)
                .timeout(Duration.ofSeconds(60));
    }

    private static String key(int rank) {
        return "default_pg/" + AddressExchange.key(AddressExchange.WORLD, 0, rank);
    }

    @Test
    void worldsFollowEachOtherAtOneAddress() throws InterruptedException {
        Threads.runAll(Thread.ofPlatform(), 3, rank -> {
            for (int round = 0; round < 4; round++) {
                try (ProcessGroup world = Rankwire.init(options(rank, 3).build())) {
                    Tensor sum = Tensor.full(DType.INT32, round, 1);
                    world.allReduce(sum, ReduceOp.SUM);
                    assertThat(sum.getLong(0)).isEqualTo(3L * round);
                    assertThat(world.localRank()).isEqualTo(rank);
                    Thread.sleep(rank == round ? 200 : 0);
                }
            }
        });
    }

    @Test
    void aTimeoutNamesWhoIsMissing() {
        assertThatThrownBy(() -> Rankwire.init(
                        options(0, 3).timeout(Duration.ofMillis(800)).build()))
                .isInstanceOf(WaitTimeoutException.class)
                .hasMessageContaining("for ranks 1 and 2");
        assertThatThrownBy(() -> Rankwire.init(
                        options(1, 3).timeout(Duration.ofMillis(300)).build()))
                .isInstanceOf(WaitTimeoutException.class)
                .hasMessageContaining("for the store");
    }

    @Test
    void sharedMemoryIsRefused() {
        assertThatThrownBy(() -> Rankwire.init(options(0, 2).transport("shm").build()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("gloo has only TCP");
    }

    @Test
    void aRankZeroOnTheDefaultBackendIsNamed() {
        try (TcpStore store = TcpStore.builder("127.0.0.1", port).host()) {
            store.set("rankwire/0/rank0", "its address");
            Warnings warnings = Warnings.fromNow();
            assertThatThrownBy(() -> Rankwire.init(
                            options(1, 2).timeout(Duration.ofSeconds(1)).build()))
                    .isInstanceOf(WaitTimeoutException.class);
            assertThat(warnings.containing("RANKWIRE_BACKEND")).hasSize(1);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "python,        127.0.0.2, 3, for a group of 3 ranks",
        "python,        ::1,       2, it is IPv6",
        "rankwire/0/-1, 127.0.0.2, 2, another version of Rankwire",
        "python,        127.0.0.1, 2, cannot be reached at"
    })
    void anAddressThatWillNotDoIsExplained(String hostName, String address, int size, String explanation) {
        try (TcpStore store = TcpStore.builder("127.0.0.1", port).host()) {
            // With its bytes swapped the port is below any that a rank gets, and it is this test's own and closed.
            int closed = address.equals("127.0.0.1") ? closedLowPort() : 1;
            var published = new GlooAddress(
                    hostName,
                    new InetSocketAddress(InetAddress.ofLiteral(address), closed),
                    List.of(0L, 1L, 2L).subList(0, size));
            store.set(key(0), published.encode());
            assertThatThrownBy(() -> Rankwire.init(
                            options(1, 2).networkInterface("127.0.0.1").build()))
                    .isInstanceOf(RankwireException.class)
                    .hasMessageContainingAll("rank 0", explanation);
        }
    }

    @Test
    void loopbackIsRefusedInAJobOfSeveralHosts() {
        try (TcpStore store = TcpStore.builder("127.0.0.1", port).host()) {
            // It is the greater address, so it is never called.
            var elsewhere = new InetSocketAddress(InetAddress.ofLiteral("203.0.113.1"), 1);
            store.set(key(0), new GlooAddress("python", elsewhere, List.of(0L, 1L)).encode());
            assertThatThrownBy(() -> Rankwire.init(options(1, 2).build()))
                    .hasMessageContainingAll("rank 0 is on another host", "RANKWIRE_TRUSTED_NETWORK=true");
            assertThatThrownBy(() ->
                            Rankwire.init(options(1, 2).trustedNetwork(true).build()))
                    .hasMessageContainingAll(
                            "rank 1 listens on loopback", "rank 0 is at 203.0.113.1", "GLOO_SOCKET_IFNAME");
        }
    }

    @Test
    void ranksWithAnotherSecretAllFailAtOnce() throws InterruptedException {
        try (TcpStore store = TcpStore.builder("127.0.0.1", port).host()) {
            store.set(key(0), new GlooAddress("python", CALLER, List.of(0L, 1L, 2L, 3L)).encode());
            Threads.runAll(Thread.ofPlatform(), 3, index -> {
                Options options = options(index + 1, 4)
                        .token(index == 2 ? "theirs" : "ours")
                        .build();
                assertThatThrownBy(() -> Rankwire.init(options))
                        .isExactlyInstanceOf(RankwireException.class)
                        .hasMessageContainingAll("has another token", "RANKWIRE_TOKEN");
            });
        }
    }

    @ParameterizedTest
    @CsvSource({"false, joined", "true, 'is a Java rank too, so both need a token, but the token file'"})
    void aRankOnSeveralHostsNeedsAHomeOnlyToMeetAJavaRank(boolean peerIsJava, String outcome, @TempDir Path folder)
            throws IOException {
        Path file = folder.resolve("store");
        ProcessBuilder builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Joiner.class.getName())
                .redirectErrorStream(true);
        builder.environment().remove("RANKWIRE_TOKEN");
        builder.environment()
                .putAll(Map.of(
                        "HOME", Files.createFile(folder.resolve("no folder")).toString(),
                        "RANK", "1",
                        "WORLD_SIZE", "2",
                        "LOCAL_RANK", "0",
                        "LOCAL_WORLD_SIZE", "1",
                        "RANKWIRE_INIT_METHOD", file.toUri().toString(),
                        "RANKWIRE_NETWORK_INTERFACE", "127.0.0.1",
                        "RANKWIRE_TRUSTED_NETWORK", "true"));
        try (Store store = Store.file(file, 2)) {
            String hostName = peerIsJava ? "rankwire/" + Handshake.PROTOCOL_VERSION + "/1/" : "python";
            store.set(key(0), new GlooAddress(hostName, CALLER, List.of()).encode());
            Process rank = builder.start();
            try {
                assertThat(rank.inputReader().readAllAsString()).contains(outcome);
            } finally {
                rank.destroyForcibly();
            }
        }
    }

    static final class Joiner {
        private Joiner() {}

        public static void main(String[] args) {
            Options options = Options.builder()
                    .backend("gloo")
                    .timeout(Duration.ofSeconds(30))
                    .build();
            try (ProcessGroup _ = Rankwire.init(options)) {
                System.out.println("joined");
            }
        }
    }

    @Test
    void aRefusalStaysInAFileForARankThatComesLater(@TempDir Path folder) {
        Path file = folder.resolve("store");
        try (Store store = Store.file(file, 3)) {
            store.set(
                    key(0),
                    new GlooAddress(
                                    "python",
                                    new InetSocketAddress(InetAddress.ofLiteral("::1"), 1),
                                    List.of(0L, 1L, 2L))
                            .encode());
            assertThatThrownBy(() -> Rankwire.init(
                            options(1, 3).initMethod(file.toUri().toString()).build()))
                    .hasMessageContaining("it is IPv6");
        }
        Options later = options(0, 3)
                .initMethod(file.toUri().toString())
                .timeout(Duration.ofSeconds(2))
                .build();
        assertThatThrownBy(() -> Rankwire.init(later))
                .isInstanceOf(WaitTimeoutException.class)
                .hasMessageContainingAll("rank 1 cannot start", "it is IPv6");
    }

    @Test
    void idleConnectionsAreLimitedInNumberAndTimeAndThePeerGetsIn() throws IOException {
        List<SocketChannel> idle = new ArrayList<>();
        try (TcpStore store = TcpStore.builder("127.0.0.1", port).host()) {
            var joining = CompletableFuture.supplyAsync(
                    () -> Rankwire.init(options(1, 2).build()), Thread.ofPlatform()::start);
            store.set(key(0), new GlooAddress("python", CALLER, List.of(0L, 1L)).encode());
            InetSocketAddress listener = GlooAddress.decode(store.get(key(1))).address();
            while (idle.size() < 300) {
                idle.add(SocketChannel.open(listener));
            }
            idle.getFirst().socket().setSoTimeout(5000);
            assertThat(idle.getFirst().socket().getInputStream().read()).isEqualTo(-1);
            idle.getLast().socket().setSoTimeout(30_000);
            assertThat(idle.getLast().socket().getInputStream().read()).isEqualTo(-1);

            while (idle.size() < 600) {
                idle.add(SocketChannel.open(listener));
            }
            try (SocketChannel peer = SocketChannel.open(listener)) {
                writeWords(peer, 0);
                joining.join().abort(new IllegalStateException("the test is over"));
            }
        } finally {
            idle.forEach(EventSelector::hangUp);
        }
    }

    @Test
    void theAddressesOfALargerWorldAreWaitedOut() throws InterruptedException {
        try (TcpStore store = TcpStore.builder("127.0.0.1", port).host()) {
            byte[] old = new GlooAddress("python", CALLER, List.of(0L, 1L, 2L)).encode();
            store.set(key(0), old);
            store.set(key(1), old);
            assertThatThrownBy(() -> Rankwire.init(
                            options(1, 2).timeout(Duration.ofSeconds(2)).build()))
                    .isInstanceOf(WaitTimeoutException.class)
                    .hasMessageContainingAll("rank 0 has published", "for a group of 3 ranks");

            store.set(key(1), old);
            var joining = CompletableFuture.supplyAsync(
                    () -> Rankwire.init(options(1, 2).build()), Thread.ofPlatform()::start);
            Poll.until("rank 1 publishes", () -> !Arrays.equals(store.get(key(1)), old));
            Thread.sleep(200);
            store.set(key(0), new GlooAddress("python", CALLER, List.of()).encode());
            try (ProcessGroup world = joining.join()) {
                assertThat(world.size()).isEqualTo(2);
            }
        }
    }

    private static void writeWords(SocketChannel socket, long... words) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(words.length * Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asLongBuffer().put(words);
        socket.write(bytes);
    }

    private static int closedLowPort() {
        for (int candidate = 2048; ; candidate += 256) {
            try (var socket = new ServerSocket(candidate, 1, LOOPBACK)) {
                return socket.getLocalPort();
            } catch (IOException inUse) {
                assertThat(candidate).isLessThan(30_000);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "48, 9,  0, 0, the unknown opcode 9",
        "49, 2,  0, 0, a frame whose lengths do not agree",
        "48, 2,  0, -1, a frame whose lengths do not agree",
        "48, 2, -1, 4, the unknown slot",
        "52, 1,  5, 4, not announced and asked for"
    })
    void strangersAreIgnoredAndAMalformedFrameDropsItsSender(
            long total, long opcode, long slot, long length, String explanation) throws IOException {
        try (TcpStore store = TcpStore.builder("127.0.0.1", port).host()) {
            var joining = CompletableFuture.supplyAsync(
                    () -> Rankwire.init(options(1, 2).build()), Thread.ofPlatform()::start);
            store.set(key(0), new GlooAddress("python", CALLER, List.of(0L, 1L)).encode());
            InetSocketAddress listener = GlooAddress.decode(store.get(key(1))).address();
            try (SocketChannel _ = SocketChannel.open(listener);
                    SocketChannel outsider = SocketChannel.open(listener);
                    SocketChannel peer = SocketChannel.open(listener)) {
                writeWords(outsider, 7);
                writeWords(peer, 0, total, opcode, slot, 0, length, 0);
                try (ProcessGroup world = joining.join()) {
                    assertThatThrownBy(() -> world.recv(Tensor.zeros(DType.INT8, 1), 0))
                            .isInstanceOf(PeerLostException.class)
                            .hasMessageContaining(explanation);
                }
            }
        }
    }

    @Test
    void aDamagedAddressIsReadOrRefused() {
        SplittableRandom random = new SplittableRandom(1);
        for (String address : List.of("10.1.2.3", "2001:db8::7")) {
            GlooAddress published = new GlooAddress(
                    "é", new InetSocketAddress(InetAddress.ofLiteral(address), 65_000), List.of(0L, 5L));
            byte[] whole = published.encode();
            assertThat(GlooAddress.decode(whole)).isEqualTo(published);
            int refused = 0;
            for (int trial = 0; trial < 2000; trial++) {
                byte[] damaged = Arrays.copyOf(whole, random.nextBoolean() ? whole.length : random.nextInt(1, 200));
                damaged[random.nextInt(Math.min(damaged.length, 30))] = (byte) random.nextInt();
                try {
                    GlooAddress.decode(damaged);
                } catch (IllegalArgumentException e) {
                    refused++;
                }
            }
            assertThat(refused).isBetween(1000, 1999);
        }
    }

    @Test
    void theBackendIsFoundOnTheModulePath(@TempDir Path folder) throws Exception {
        Path program = Files.writeString(folder.resolve("Hello.java"), """
                void main() {
                    var gloo = io.rankwire.Options.builder().backend("gloo").build();
                    io.rankwire.Rankwire.runLocal(2, gloo, io.rankwire.gloo.PyTorch::monitoredBarrier);
                    IO.println(io.rankwire.gloo.PyTorch.class.getModule());
                }
                """);
        Process java = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=io.rankwire",
                        "--module-path=" + location(Rankwire.class) + File.pathSeparator + location(PyTorch.class),
                        "--add-modules=io.rankwire.gloo",
                        program.toString())
                .redirectErrorStream(true)
                .start();
        try {
            assertThat(java.inputReader().readAllAsString()).endsWith("module io.rankwire.gloo\n");
        } finally {
            java.destroyForcibly();
        }
    }

    private static Path location(Class<?> type) throws URISyntaxException {
        return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
    }
}
