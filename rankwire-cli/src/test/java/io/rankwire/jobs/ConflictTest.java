package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.errorOf;
import static io.rankwire.jobs.Outcomes.open;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.store.Store;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs that cannot start. Their timeout stays at 10 minutes, so a rank that only waits fails its test. */
@EnabledOnOs(OS.LINUX)
class ConflictTest {
    /** Follows the greeting and the proof of a caller, and the length of its request. */
    private static final int VERSION_OFFSET = 41 + 40 + 4;

    @TempDir
    Path folder;

    private static void assertAllFail(List<Running> ranks, String... parts) {
        for (Running rank : ranks) {
            assertThat(errorOf(rank)).contains(parts);
            assertThat(rank.await().err()).doesNotContain("has been waiting");
        }
    }

    @ParameterizedTest
    @CsvSource({"tcp, 0", "tcp, 1", "file, 0", "file, 1"})
    void aDuplicateRankIsNamedWithBothProcesses(String scheme, int duplicate) {
        try (Job job = Job.by(scheme, 3, folder)) {
            List<Running> ranks =
                    Stream.of(0, 1).map(rank -> job.start(rank, Hello.class)).toList();
            ranks.forEach(rank -> new Proc(rank).awaitListening());
            Running twin = job.start(duplicate, Hello.class);
            assertAllFail(
                    List.of(ranks.get(0), ranks.get(1), twin),
                    "duplicate rank " + duplicate,
                    "process " + ranks.get(duplicate).handle().pid(),
                    "process " + twin.handle().pid());
        }
    }

    @Test
    void aRunningJobTurnsAwayDuplicatesAndOtherJobs() {
        Path gate = folder.resolve("gate");
        try (Job job = Job.tcp(2)) {
            List<Running> ranks = job.startAll(Hello.class, gate);
            awaitAll(ranks, "joined");
            List<Running> intruders = List.of(
                    job.start(0, Hello.class),
                    job.start(1, Hello.class),
                    job.env("WORLD_SIZE", 4).start(1, Hello.class));
            // One with a rank beyond the job's is a newcomer, and waits for the job to grow.
            Running newcomer = job.env("RANKWIRE_TIMEOUT", "2s").start(3, Hello.class);
            assertThat(errorOf(newcomer))
                    .contains("WaitTimeoutException", "the job of 2 ranks that runs there", "to call grow(4)");
            assertAllFail(
                    intruders,
                    "another job of 2 ranks is already running at " + job.address,
                    "process " + ranks.get(0).handle().pid());
            open(gate);
            assertTalked(ranks);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "file"})
    void everyRankLearnsOfADisagreeingSize(String scheme) {
        try (Job job = Job.by(scheme, 3, folder)) {
            Running odd = job.start(job.command(1, Hello.class).env("WORLD_SIZE", 2));
            Running bystander = job.start(2, Hello.class);
            awaitAll(List.of(odd, bystander), "starting");
            assertAllFail(
                    List.of(job.start(0, Hello.class), odd, bystander),
                    "rank 1 (process " + odd.handle().pid(),
                    "has the world size 2, but rank 0 has 3");
        }
    }

    @Test
    void aRankThatComesJustAfterTheFailureLearnsOfItToo() {
        try (Job job = Job.tcp(3)) {
            Running late = job.start(2, Hello.class);
            late.awaitOutput("starting");
            Proc.pause(Duration.ofMillis(500));
            Running.signal("STOP", late.handle().pid());
            Running leader = job.start(0, Hello.class);
            Running odd = job.start(job.command(1, Hello.class).env("WORLD_SIZE", 2));
            odd.awaitOutput("has the world size 2");
            Running.signal("CONT", late.handle().pid());
            assertAllFail(List.of(leader, odd, late), "has the world size 2, but rank 0 has 3");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void theOthersLearnOfABackendThatIsNotInstalled(int odd) {
        try (Job job = Job.tcp(2)) {
            Running other = job.start(1 - odd, Hello.class);
            other.awaitOutput("starting");
            Proc.pause(Duration.ofMillis(500));
            Running lacking = job.env("RANKWIRE_BACKEND", "nccl").start(odd, Hello.class);
            assertAllFail(List.of(lacking), "the backend \"nccl\" is not");
            assertAllFail(
                    List.of(other),
                    odd == 1 ? "has the backend nccl, but rank 0 has rankwire" : "rankwire, but rank 0 has nccl");
        }
    }

    @Test
    void aBackendThatIsNotInstalledDoesNotWaitForAbsentRanks() {
        try (Job first = Job.tcp(2).env("RANKWIRE_BACKEND", "nccl");
                Job second = Job.tcp(2).env("RANKWIRE_BACKEND", "nccl");
                Job whole = Job.tcp(2).env("RANKWIRE_BACKEND", "nccl")) {
            List<Running> alone = List.of(first.start(0, Hello.class), second.start(1, Hello.class));
            assertAllFail(whole.startAll(Hello.class), "the backend \"nccl\" is not");
            assertAllFail(alone, "the backend \"nccl\" is not");
        }
    }

    @Test
    void bothRanksNameADisagreeingProtocolVersion() throws IOException {
        try (Job job = Job.file(2, folder).env("RANKWIRE_TOKEN", RankZeroEntry.TOKEN)) {
            Running leader = job.start(0, Hello.class);
            new Proc(leader).awaitListening();
            try (Relay relay = new Relay(new Proc(leader).listeners().getFirst().getPort());
                    Store store = Store.file(folder.resolve("store"), 3)) {
                relay.advertiseIn(store);
                relay.incrementCallersByte(VERSION_OFFSET);
                assertAllFail(
                        List.of(leader, job.start(1, Hello.class)),
                        "rank 0 speaks protocol version",
                        "but rank 1 at 127.0.0.1 speaks version",
                        "use the same version of Rankwire");
            }
        }
    }

    @Test
    void aPortThatAnotherProgramHoldsIsNamed() throws IOException {
        try (ServerSocket holder = new ServerSocket(0, 5, InetAddress.getLoopbackAddress());
                Job job = new Job(2, "tcp://127.0.0.1:" + holder.getLocalPort())) {
            assertAllFail(List.of(job.start(0, Hello.class)), "rank 0 cannot start at " + job.address, "in use");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            RANK                       | one            | RANK is "one"
            RANK                       | 2              | rank 2 is out of range
            RANK                       | ''             | set RANK
            WORLD_SIZE                 | 0              | WORLD_SIZE is "0"
            LOCAL_RANK                 | -1             | LOCAL_RANK is "-1"
            MASTER_PORT                | 70000          | MASTER_PORT is "70000"
            MASTER_ADDR                | ''             | MASTER_ADDR is not set
            MASTER_ADDR                | 127.0.0.1:2950 | MASTER_ADDR is "127.0.0.1:2950"
            RANKWIRE_INIT_METHOD       | tcp://::1:2950 | an IPv6 address in brackets
            RANKWIRE_INIT_METHOD       | file://store   | file:///absolute/path
            RANKWIRE_TRANSPORT         | udp            | must be one of auto, shm, tcp
            RANKWIRE_TIMEOUT           | soon           | RANKWIRE_TIMEOUT is "soon"
            RANKWIRE_UNMATCHED_BUDGET  | -5             | RANKWIRE_UNMATCHED_BUDGET is "-5"
            RANKWIRE_NETWORK_INTERFACE | nosuch0        | interface is "nosuch0"
            """)
    void aMalformedVariableIsNamedBeforeAnyWait(String variable, String value, String expected) {
        try (Job job = Job.tcp(2)) {
            job.env("RANKWIRE_INIT_METHOD", "").env("MASTER_ADDR", "127.0.0.1").env("MASTER_PORT", job.port());
            Running rank =
                    job.start(job.command(1, Hello.class).env(variable, value).deadline(Duration.ofSeconds(15)));
            assertAllFail(List.of(rank), "IllegalArgumentException", expected);
        }
    }
}
