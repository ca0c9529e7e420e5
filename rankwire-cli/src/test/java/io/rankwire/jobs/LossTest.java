package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.SLACK;
import static io.rankwire.jobs.Outcomes.assertLost;
import static io.rankwire.jobs.Outcomes.assertSurvived;
import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.errorOf;
import static io.rankwire.jobs.Outcomes.open;
import static io.rankwire.jobs.Outcomes.strike;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Activity;
import io.rankwire.jobs.programs.HalfTensor;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.jobs.programs.Traffic;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that are killed or frozen, while starting and while running. */
@EnabledOnOs(OS.LINUX)
class LossTest {
    private static final Duration HEARTBEAT_TIMEOUT = Duration.ofSeconds(2);

    @TempDir
    Path folder;

    /** A death must be seen without the help of heartbeats, so their timeout then stays at a minute. */
    private static Job job(int size, String transport, String signal) {
        Job job = Job.tcp(size).env("RANKWIRE_TRANSPORT", transport);
        return signal.equals("STOP") ? job.env("RANKWIRE_HEARTBEAT_TIMEOUT", HEARTBEAT_TIMEOUT) : job;
    }

    private static Duration limit(String signal) {
        return signal.equals("STOP") ? HEARTBEAT_TIMEOUT.plus(SLACK) : Duration.ofSeconds(1);
    }

    private static String fate(int victim, String signal) {
        return "rank " + victim + (signal.equals("STOP") ? " sent no heartbeat for 2 s" : " died");
    }

    @ParameterizedTest
    @CsvSource({
        "KILL, shm, IDLE, 0",
        "KILL, tcp, IDLE, 1",
        "KILL, shm, EAGER, 2",
        "KILL, tcp, EAGER, 0",
        "KILL, shm, MAPPED, 0",
        "KILL, tcp, MAPPED, 2",
        "KILL, shm, STREAMED, 1",
        "KILL, tcp, STREAMED, 0",
        "KILL, shm, COLLECTIVE, 0",
        "KILL, tcp, COLLECTIVE, 1",
        "STOP, tcp, IDLE, 0",
        "STOP, shm, EAGER, 0",
        "STOP, shm, MAPPED, 1",
        "STOP, tcp, STREAMED, 2",
        "STOP, shm, COLLECTIVE, 2"
    })
    void survivorsNameTheRankAndGoOn(String signal, String transport, Activity activity, int victim) {
        try (Job job = job(3, transport, signal)) {
            List<Running> ranks = new ArrayList<>(job.startAll(Traffic.class, victim, activity, 1));
            awaitAll(ranks, "running");
            Proc.pause(Duration.ofMillis(200));
            Running struck = ranks.remove(victim);
            long struckMillis = strike(signal, struck);
            for (Running survivor : ranks) {
                assertThat(assertLost(survivor, victim, struckMillis, limit(signal)))
                        .contains(fate(victim, signal));
                assertSurvived(survivor);
            }
            if (signal.equals("STOP")) {
                strike("CONT", struck);
                assertThat(struck.await().assertSuccess().out()).contains("lost rank");
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "KILL, shm, MAPPED",
        "KILL, shm, STREAMED",
        "KILL, tcp, MAPPED",
        "KILL, tcp, STREAMED",
        "STOP, shm, MAPPED",
        "STOP, tcp, MAPPED"
    })
    void halfATensorIsNeitherASuccessNorReadable(String signal, String transport, Activity activity) {
        try (Job job = job(2, transport, signal)) {
            Result receiver =
                    job.startAll(HalfTensor.class, activity, signal).get(1).await();

            assertThat(receiver.assertSuccess().out())
                    .startsWith("lost rank 0")
                    .contains(fate(0, signal))
                    .contains("the read threw\nthe read threw\n")
                    .endsWith("read -1\n");
        }
    }

    /** Rank 3 never comes, so only the loss can end the wait. */
    @ParameterizedTest
    @CsvSource({"KILL, 0", "KILL, 2", "STOP, 0", "STOP, 2"})
    void aRankLostWhileOthersAreMissingIsNamed(String signal, int victim) {
        try (Job job = job(4, "auto", signal)) {
            List<Running> ranks = startAndAwaitAdmission(job, 0, 1, 2);
            long struckMillis = strike(signal, ranks.remove(victim));
            ranks.forEach(survivor -> survivor.awaitOutput("PeerLostException"));
            assertThat(Duration.ofMillis(System.currentTimeMillis() - struckMillis))
                    .isLessThan(limit(signal).plus(SLACK));
            for (Running survivor : ranks) {
                assertThat(errorOf(survivor))
                        .contains("because rank " + victim + (signal.equals("STOP") ? " has been silent" : " died"));
            }
        }
    }

    /** Ranks that wait for the frozen one are late too, and must not be blamed in its place. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aRankThatFreezesBeforeTheRanksConnectIsNamed(int victim) {
        try (Job job = Job.tcp(4).env("RANKWIRE_HEARTBEAT_TIMEOUT", "3s")) {
            List<Running> ranks = startAndAwaitAdmission(job, 0, 1, 2);
            Running last = job.start(3, Hello.class);
            last.awaitOutput("starting");
            strike("STOP", ranks.remove(victim));
            ranks.add(last);
            for (Running survivor : ranks) {
                assertThat(errorOf(survivor)).contains("PeerLostException", "because rank " + victim + " ");
            }
        }
    }

    private static List<Running> startAndAwaitAdmission(Job job, Integer... numbers) {
        List<Running> ranks = new ArrayList<>(
                Stream.of(numbers).map(rank -> job.start(rank, Hello.class)).toList());
        // A rank that has been let in has a connection to the store, and one to rank 0.
        for (Running follower : ranks.subList(1, ranks.size())) {
            Proc proc = new Proc(follower);
            proc.await("call rank 0", () -> proc.connections() >= 2);
        }
        // Nothing outside shows the few messages that follow.
        Proc.pause(Duration.ofMillis(700));
        return ranks;
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void aPausedRankIsNoDeadlock(String transport) {
        Path gate = folder.resolve("gate");
        try (Job job = Job.tcp(3).env("RANKWIRE_TRANSPORT", transport)) {
            List<Running> ranks = List.of(
                    job.start(0, Hello.class), job.start(1, Hello.class, gate), job.start(2, Hello.class, gate));
            awaitAll(ranks, "joined");
            // By now rank 0 sits in an untimed wait, and has told the others so.
            Proc.pause(Duration.ofMillis(700));
            strike("STOP", ranks.get(0));
            open(gate);
            Proc.pause(Duration.ofMillis(3500));
            strike("CONT", ranks.get(0));
            assertTalked(ranks);
            assertThat(ranks).allSatisfy(rank -> assertThat(rank.await().err()).isEmpty());
        }
    }
}
