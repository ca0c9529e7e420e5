package io.rankwire.cli.launch.outcome;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.rank.CrashReport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The orders of events that real processes produce only by chance. */
@Tag("unit")
class OutcomeTest {
    private final Outcome outcome = new Outcome();

    private void see(Event... events) {
        Stream.of(events).forEach(outcome::add);
    }

    private static Event lostPeer(int rank) {
        return new Event.Crashed(new CrashReport(rank, true, "PeerLostException", "lost by " + rank));
    }

    @Test
    void aDeathOutranksAnEarlierReportOfIt() {
        see(lostPeer(0), new Event.Exited(0, 1), new Event.Exited(1, 137));
        assertThat(outcome.describe()).isEqualTo("rank 1 was killed by SIGKILL (exit code 137)");
        assertThat(outcome.exitCode()).isEqualTo(137);
    }

    @Test
    void theLaunchersOwnSignalsAreNotFailures() {
        see(lostPeer(2), lostPeer(0));
        outcome.beginStopping();
        see(new Event.Exited(1, 137), new Event.Exited(2, 143));
        assertThat(outcome.describe()).isEqualTo("rank 2 failed with exit code 1:\nlost by 2");
    }

    @Test
    void anExitThatAShutdownHookDelayedIsStillTheCause() {
        see(lostPeer(0));
        outcome.beginStopping();
        see(new Event.Exited(1, 7));
        assertThat(outcome.exitCode()).isEqualTo(7);
    }

    @Test
    void ranksThatSawCtrlCFirstAreNotBlamed() {
        see(new Event.Exited(0, 130), lostPeer(1), new Event.Interrupted("INT", 130, true, "the launcher got SIGINT"));
        assertThat(outcome.describe()).startsWith("interrupted");
    }

    @Test
    void anotherNodeExplainsALostPeer() {
        see(lostPeer(0), new Event.NodeFailed("on node 1, rank 3 failed"));
        assertThat(outcome.describe()).isEqualTo("on node 1, rank 3 failed");
        assertThat(outcome.exitCode()).isEqualTo(1);
    }
}
