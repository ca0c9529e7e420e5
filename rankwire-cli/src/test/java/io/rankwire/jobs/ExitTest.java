package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.SLACK;
import static io.rankwire.jobs.Outcomes.assertLost;
import static io.rankwire.jobs.Outcomes.assertSurvived;
import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.errorOf;
import static io.rankwire.jobs.Outcomes.open;
import static io.rankwire.jobs.Outcomes.strike;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Activity;
import io.rankwire.jobs.programs.Leaver;
import io.rankwire.jobs.programs.Traffic;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ranks that end, and losses while they do. */
@EnabledOnOs(OS.LINUX)
class ExitTest {
    private static final Duration HEARTBEAT_TIMEOUT = Duration.ofSeconds(2);

    @TempDir
    Path folder;

    private Path gate() {
        return folder.resolve("gate");
    }

    /** Returns once rank 0 has announced its last message, and waits for rank 1 to take the large ones. */
    private List<Running> startLeaving(Job job, String transport, Leaver.Way way) {
        job.env("RANKWIRE_TRANSPORT", transport).env("RANKWIRE_UNMATCHED_BUDGET", Leaver.BUDGET);
        List<Running> ranks = job.startAll(Leaver.class, way, gate());
        String how = way == Leaver.Way.CLOSE ? "closed its world" : "exited";
        awaitAll(ranks.subList(1, 3), "no more is coming: .* because rank 0 " + how);
        return ranks;
    }

    @ParameterizedTest
    @CsvSource({"shm, RETURN", "tcp, RETURN", "shm, SYSTEM_EXIT", "tcp, THROW"})
    void aRankThatExitsWithoutClosingStillDelivers(String transport, Leaver.Way way) {
        try (Job job = Job.tcp(3)) {
            List<Running> ranks = startLeaving(job, transport, way);
            Proc.pause(Duration.ofMillis(300));
            open(gate());
            assertThat(ranks.get(1).await().out()).contains("received tag 0\nreceived tag 1\nreceived tag 2\n");
            assertSurvived(ranks.get(1));
            assertSurvived(ranks.get(2));
            ranks.get(0).await().assertExitCode(way == Leaver.Way.THROW ? 1 : 0);
        }
    }

    @ParameterizedTest
    @CsvSource({"KILL, shm, died", "KILL, tcp, died", "STOP, shm, sent no heartbeat"})
    void whatARankDeliveredBeforeItWasLostClosingIsKept(String signal, String transport, String fate) {
        try (Job job = Job.tcp(3).env("RANKWIRE_HEARTBEAT_TIMEOUT", HEARTBEAT_TIMEOUT)) {
            List<Running> ranks = startLeaving(job, transport, Leaver.Way.CLOSE);
            long struckMillis = strike(signal, ranks.get(0));
            open(gate());
            assertThat(assertLost(ranks.get(1), 0, struckMillis, limit(signal))).contains("tag=1", "rank 0 " + fate);
            assertThat(ranks.get(1).await().out()).contains("received tag 0");
            assertSurvived(ranks.get(1));
            assertSurvived(ranks.get(2));
        }
    }

    @ParameterizedTest
    @CsvSource({"KILL, shm", "STOP, tcp"})
    void closingFailsWhenTheReceiverIsLost(String signal, String transport) {
        try (Job job = Job.tcp(3).env("RANKWIRE_HEARTBEAT_TIMEOUT", HEARTBEAT_TIMEOUT)) {
            List<Running> ranks = startLeaving(job, transport, Leaver.Way.CLOSE);
            strike(signal, ranks.get(1));
            ranks.get(0).assertAllEndWithin(limit(signal).plus(SLACK));
            assertThat(errorOf(ranks.get(0))).contains("rank 0 closed with 2 sent messages never received");
        }
    }

    @Test
    void aSignalEndsARankThatIsStillDeliveringAtItsExit() {
        try (Job job = Job.tcp(3).env("RANKWIRE_TIMOUT", "1s")) {
            List<Running> ranks = startLeaving(job, "shm", Leaver.Way.RETURN);
            strike("TERM", ranks.get(0));
            ranks.get(0).assertAllEndWithin(Duration.ofSeconds(5));
            assertThat(ranks.get(0).await().err()).contains("rank 0 ignores the variable RANKWIRE_TIMOUT");
        }
    }

    private static Duration limit(String signal) {
        return signal.equals("STOP") ? HEARTBEAT_TIMEOUT.plus(SLACK) : Duration.ofSeconds(1);
    }

    @Test
    void aRankThatIsToldToStopSaysSoAndDoesNotLinger() {
        try (Job job = Job.tcp(3)) {
            List<Running> ranks = job.startAll(Traffic.class, 0, Activity.IDLE, 1);
            awaitAll(ranks, "running");
            long struckMillis = strike("TERM", ranks.get(0));
            for (Running survivor : ranks.subList(1, 3)) {
                assertThat(assertLost(survivor, 0, struckMillis, SLACK.multipliedBy(2)))
                        .contains("rank 0 aborted", "SIGTERM");
                assertSurvived(survivor);
            }
            ranks.get(0).await().assertExitCode(128 + 15);
        }
    }
}
