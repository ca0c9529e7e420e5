package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.errorOf;
import static io.rankwire.jobs.Outcomes.open;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Running;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Stray connections, and the token that keeps out processes which do not belong. */
@EnabledOnOs(OS.LINUX)
class StrangerTest {
    private static final String TOKEN = RankZeroEntry.TOKEN;
    private static final long MAGIC = 0x455249574B4E4152L;
    private static final int INSPECT = 2;
    private static final int GREETING_BYTES = 17;

    private final List<Socket> strays = new ArrayList<>();

    @TempDir
    Path folder;

    @AfterEach
    void hangUp() throws IOException {
        for (Socket stray : strays) {
            stray.close();
        }
    }

    @Test
    void strayConnectionsDisturbNobody() throws IOException {
        Path gate = folder.resolve("gate");
        try (Job job = Job.tcp(3)) {
            List<Running> ranks =
                    new ArrayList<>(List.of(job.start(0, Hello.class, gate), job.start(1, Hello.class, gate)));
            ranks.forEach(rank -> new Proc(rank).awaitListening());
            pester(ranks);
            ranks.add(job.start(2, Hello.class, gate));
            awaitAll(ranks, "joined");
            pester(ranks);
            open(gate);
            assertTalked(ranks);
            assertThat(ranks).allSatisfy(rank -> assertThat(rank.await().err()).isEmpty());
        }
    }

    /** Leaves connections open to the store and to each rank's listener. */
    private void pester(List<Running> ranks) throws IOException {
        List<InetSocketAddress> listeners = ranks.stream()
                .flatMap(rank -> new Proc(rank).listeners().stream())
                .toList();
        assertThat(listeners).hasSize(ranks.size() + 1);
        for (InetSocketAddress listener : listeners) {
            new Socket(listener.getAddress(), listener.getPort()).close();
            for (byte[] bytes : garbage()) {
                strays.add(new Socket(listener.getAddress(), listener.getPort()));
                strays.getLast().getOutputStream().write(bytes);
            }
        }
    }

    /** Returns a caller's first message to a rank, with a greeting of zeros. */
    static byte[] opening(int greetingBytes) {
        return new Encoder()
                .putLong(MAGIC)
                .putLong(0)
                .putBytes(new byte[greetingBytes])
                .toBytes();
    }

    private static List<byte[]> garbage() {
        byte[] noise = new byte[4096];
        new Random(1).nextBytes(noise);
        byte[] greeting = opening(GREETING_BYTES);
        byte[] demandingTls = greeting.clone();
        demandingTls[demandingTls.length - 1] = 1;
        byte[] inspectorOfAnotherVersion =
                new Encoder().putInt(9999).putInt(INSPECT).toBytes();
        return List.of(
                new byte[0],
                new byte[] {1},
                noise,
                "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(US_ASCII),
                new Encoder().putInt(Integer.MAX_VALUE).toBytes(),
                new Encoder().putInt(-1).toBytes(),
                new Encoder().putBytes(noise).toBytes(),
                new Encoder().putBytes(opening(0)).toBytes(),
                new Encoder().putBytes(greeting).toBytes(),
                new Encoder().putBytes(demandingTls).putBytes(noise).toBytes(),
                new Encoder().putBytes(greeting).putBytes(new byte[2]).toBytes(),
                new Encoder().putBytes(greeting).putBytes(noise).toBytes(),
                new Encoder()
                        .putBytes(greeting)
                        .putBytes(inspectorOfAnotherVersion)
                        .toBytes());
    }

    /** Over TCP the store refuses first. In a file it is rank 0's signature that does not fit. */
    @ParameterizedTest
    @ValueSource(strings = {"tcp", "file"})
    void onlyTheRightTokenGetsIn(String scheme) {
        try (Job job = Job.by(scheme, 2, folder).env("RANKWIRE_TOKEN", TOKEN)) {
            Running leader = job.start(0, Hello.class);
            Running wrong = job.start(job.command(1, Hello.class).env("RANKWIRE_TOKEN", "another"));
            Running missing = job.start(job.command(1, Hello.class).env("RANKWIRE_TOKEN", ""));
            for (Running stranger : List.of(wrong, missing)) {
                assertThat(errorOf(stranger))
                        .containsPattern("has (a different|another) token")
                        .contains("RANKWIRE_TOKEN", ".rankwire/token");
            }
            assertTalked(List.of(leader, job.start(1, Hello.class)));
        }
    }

    @Test
    void theTokenNeverTravels() throws IOException {
        try (Job job = Job.tcp(2).env("RANKWIRE_TOKEN", TOKEN).env("RANKWIRE_TRANSPORT", "tcp")) {
            Running leader = job.start(0, Hello.class);
            new Proc(leader).awaitListening();
            int rankPort = new Proc(leader)
                    .listeners().stream()
                            .mapToInt(InetSocketAddress::getPort)
                            .filter(port -> port != job.port())
                            .findAny()
                            .orElseThrow();
            try (Relay toStore = new Relay(job.port());
                    Relay toRank = new Relay(rankPort);
                    TcpStore store = TcpStore.builder("127.0.0.1", job.port())
                            .token(TOKEN)
                            .connect()) {
                toRank.advertiseIn(store);
                job.env("RANKWIRE_INIT_METHOD", "tcp://127.0.0.1:" + toStore.port());
                assertTalked(List.of(leader, job.start(1, Hello.class)));

                assertThat(toStore.recorded()).anyMatch(bytes -> bytes.contains("rank0"));
                assertThat(toRank.recorded()).anyMatch(bytes -> bytes.contains("RANKWIRE") && bytes.length() > 400_000);
                byte[] secret = TOKEN.getBytes(US_ASCII);
                String hex = HexFormat.of().formatHex(secret);
                String base64 = Base64.getEncoder().withoutPadding().encodeToString(secret);
                assertThat(Stream.concat(toStore.recorded().stream(), toRank.recorded().stream())
                                .filter(bytes -> Stream.of(TOKEN, hex, base64).anyMatch(bytes::contains))
                                .count())
                        .as("streams that hold the token")
                        .isZero();
            }
        }
    }

    @Test
    void theLaunchersTokenGuardsItsJobAndIsOnNoCommandLine() {
        Path gate = folder.resolve("gate");
        try (Job outsider = Job.tcp(2);
                Running launcher = Command.rankwire(
                                "run",
                                "-n",
                                2,
                                "--master-port",
                                outsider.port(),
                                "-cp",
                                RankJvm.CLASS_PATH,
                                Hello.class.getName(),
                                gate)
                        .env("RANKWIRE_TOKEN", TOKEN)
                        .start()) {
            launcher.awaitOutput("\\[0] joined");
            List<String> commandLines = launcher.handle()
                    .descendants()
                    .map(process -> new Proc(process).commandLine())
                    .toList();
            assertThat(commandLines).filteredOn(line -> line.contains("Hello")).hasSize(2);
            assertThat(commandLines).noneMatch(line -> line.contains(TOKEN));
            assertThat(errorOf(outsider.start(1, Hello.class))).contains("has a different token");
            open(gate);
            assertThat(launcher.await().assertSuccess().linesOf(1)).contains("rank 1 of 2 talked");
        }
    }
}
