package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.errorOf;
import static io.rankwire.jobs.Outcomes.open;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.jobs.programs.SeveralWorlds;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ways in which ranks find each other. */
@EnabledOnOs(OS.LINUX)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class StartUpTest {
    @AutoClose
    private static Job incomplete;

    @AutoClose
    private static Job headless;

    private static Running leader;
    private static Running follower;
    private static Running alone;

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({
        "env://, 127.0.0.1, 210",
        "env://, ::1, 102",
        "tcp://127.0.0.1:PORT, 127.0.0.1, 021",
        "tcp://localhost:PORT, 127.0.0.1, 120",
        "tcp://[::1]:PORT, ::1, 201",
        "file://PATH, 127.0.0.1, 210"
    })
    void ranksStartInAnyOrderAndListenOnlyOnLoopback(String method, String host, String order) throws IOException {
        InetAddress loopback = InetAddress.ofLiteral(host);
        assumeTrue(NetworkInterface.getByInetAddress(loopback) != null, "this machine lacks the address " + host);
        int port = Ports.free();
        Path gate = folder.resolve("gate");
        try (Job job = new Job(3, method.replace("PORT", "" + port).replace("PATH", folder + "/store"))) {
            if (method.equals("env://")) {
                job.env("RANKWIRE_INIT_METHOD", "").env("MASTER_ADDR", host).env("MASTER_PORT", port);
            }
            Running[] inOrder = new Running[3];
            for (int rank : order.chars().map(digit -> digit - '0').toArray()) {
                inOrder[rank] = job.start(rank, Hello.class, gate);
                inOrder[rank].awaitOutput("starting");
                Proc.pause(Duration.ofMillis(200));
            }
            List<Running> ranks = List.of(inOrder);
            for (int rank = 0; rank < 3; rank++) {
                ranks.get(rank).awaitOutput("joined with the local rank " + rank);
                assertThat(listeningAddresses(ranks.get(rank))).containsOnly(loopback);
            }
            open(gate);
            assertTalked(ranks);
            assertThat(ranks).allSatisfy(rank -> assertThat(rank.await().err()).isEmpty());
            assertThat(folder.toFile().list()).containsExactly("gate");
        }
    }

    private static List<InetAddress> listeningAddresses(Running rank) {
        return new Proc(rank)
                .listeners().stream().map(InetSocketAddress::getAddress).toList();
    }

    @Test
    void theInterfaceIsGivenByNameOrByAddress() throws IOException {
        assumeTrue(NetworkInterface.getByInetAddress(InetAddress.ofLiteral("::1")) != null, "this machine lacks IPv6");
        Path gate = folder.resolve("gate");
        try (Job job = new Job(2, "tcp://[::1]:" + Ports.free())) {
            List<Running> ranks = List.of(
                    job.env("RANKWIRE_NETWORK_INTERFACE", "lo").start(0, Hello.class, gate),
                    job.env("RANKWIRE_NETWORK_INTERFACE", "127.0.0.1").start(1, Hello.class, gate));
            awaitAll(ranks, "joined");
            assertThat(new Proc(ranks.get(0)).listeners())
                    .filteredOn(listener -> listener.getPort() != job.port())
                    .map(listener -> listener.getAddress().getHostAddress())
                    .containsExactly("127.0.0.1");
            assertThat(listeningAddresses(ranks.get(1))).containsExactly(InetAddress.ofLiteral("127.0.0.1"));
            open(gate);
            assertTalked(ranks);
        }
    }

    @Test
    void oneJvmHoldsSeveralWorlds() {
        try (Job job = Job.tcp(2)) {
            String second = "tcp://127.0.0.1:" + Ports.free();
            for (Running rank : job.startAll(SeveralWorlds.class, job.address, second, "file://" + folder + "/store")) {
                assertThat(rank.await().assertSuccess().out().lines())
                        .containsExactly("3 worlds talked", "3 worlds talked");
            }
        }
    }

    @Test
    void severalWorldsShareTheLaunchersStore() {
        Result result = Command.rankwire(
                        "run", "-n", 2, "-cp", RankJvm.CLASS_PATH, SeveralWorlds.class.getName(), "env://", "env://")
                .run()
                .assertSuccess();
        assertThat(result.linesOf(0)).containsExactly("2 worlds talked", "2 worlds talked");
        assertThat(result.linesOf(1)).isEqualTo(result.linesOf(0));
    }

    @Test
    void onlyThePairsThatCanShareMemoryDo() {
        Path gate = folder.resolve("gate");
        try (Job job = Job.tcp(4)) {
            List<Running> ranks = List.of(
                    job.start(job.command(0, RankJvm.withoutNativeAccess(Hello.class, gate))),
                    job.start(1, Hello.class, gate),
                    job.start(job.command(2, Hello.class, gate).env("RANKWIRE_TRANSPORT", "tcp")),
                    job.start(3, Hello.class, gate));
            awaitAll(ranks, "joined");
            for (int a = 0; a < 4; a++) {
                for (int b = 0; b < a; b++) {
                    assertThat(new Proc(ranks.get(a)).sharesMemoryWith(new Proc(ranks.get(b))))
                            .as("whether ranks %d and %d share memory", a, b)
                            .isEqualTo(a == 3 && b == 1);
                }
            }
            open(gate);
            assertTalked(ranks);
        }
    }

    @Test
    void ranksWithoutNativeAccessMeetAtAFile() {
        try (Job job = Job.file(2, folder)) {
            assertTalked(job.startAll(RankJvm.withoutNativeAccess(Hello.class)));
            assertThat(folder).isEmptyDirectory();
        }
    }

    @Test
    void sharedMemoryThatIsDemandedAndImpossibleFailsBothRanks() {
        try (Job job = Job.tcp(2)) {
            Running denied = job.start(job.command(1, RankJvm.withoutNativeAccess(Hello.class)));
            Running demanding = job.env("RANKWIRE_TRANSPORT", "shm").start(0, Hello.class);
            assertThat(List.of(errorOf(denied), errorOf(demanding)))
                    .allSatisfy(error -> assertThat(error)
                            .contains("the transport is shm", "cannot share memory: on rank 1", "native access"));
        }
    }

    /** These jobs only wait, so they do it while the other tests run, at addresses that those do not use. */
    @BeforeAll
    static void startJobsThatLackRanks() {
        incomplete = new Job(5, "tcp://127.0.0.3:" + Ports.free());
        headless = new Job(2, "tcp://127.0.0.4:" + Ports.free()).env("RANKWIRE_TIMEOUT", "22s");
        alone = headless.start(1, Hello.class);
        follower = incomplete.start(2, Hello.class);
        follower.awaitOutput("starting");
        leader = incomplete.env("RANKWIRE_TIMEOUT", "22s").start(0, Hello.class);
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void missingRanksAreNamedEveryTenSecondsAndAtTheTimeout() {
        for (Running rank : List.of(leader, follower)) {
            assertThat(errorOf(rank))
                    .contains("WaitTimeoutException: rank 0 gave up at " + incomplete.address
                            + " after waiting 22 s for ranks 1, 3 and 4");
            assertThat(rank.await().err().lines().filter(line -> line.contains("has been waiting")))
                    .hasSizeGreaterThanOrEqualTo(2)
                    .allMatch(line -> line.matches(".* waiting [1-9][0-2] s at \\S+ for ranks 1, 3 and 4"));
        }
        assertThat(errorOf(alone)).contains("after waiting 22 s for rank 0", "found no store");
        assertThat(alone.await().err().lines().filter(line -> line.contains("has been waiting")))
                .hasSize(2)
                .allMatch(line -> line.contains(" for rank 0 "));
    }

    @Test
    void aFileThatAKilledJobLeftDoesNotBreakTheNext() {
        Path store = folder.resolve("store");
        try (Job killed = Job.file(3, folder)) {
            new Proc(killed.start(0, Hello.class))
                    .await("publish its address", () -> store.toFile().length() > 100);
        }
        assertThat(store).isNotEmptyFile();
        assertNextJobWorks();
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aFileThatATimedOutJobLeftDoesNotBreakTheNext() {
        try (Job lonely = Job.file(3, folder).env("RANKWIRE_TIMEOUT", "200ms")) {
            assertThat(errorOf(lonely.start(0, Hello.class))).contains("for ranks 1 and 2");
        }
        assertNextJobWorks();
    }

    /** Rank 1 goes first, so that it meets what the last job left. */
    private void assertNextJobWorks() {
        try (Job next = Job.file(2, folder)) {
            Running first = next.start(1, Hello.class);
            new Proc(first).awaitListening();
            assertTalked(List.of(next.start(0, Hello.class), first));
        }
    }
}
