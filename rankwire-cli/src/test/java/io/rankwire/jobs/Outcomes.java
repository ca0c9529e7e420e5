package io.rankwire.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.MatchResult;

/** What tests do to the rank programs, and expect of them. */
final class Outcomes {
    /** What a survivor may take beyond the heartbeat timeout to be scheduled and to throw, on a busy machine. */
    static final Duration SLACK = Duration.ofSeconds(1);

    private Outcomes() {}

    /** Creates the file that a program waits for. */
    static void open(Path gate) {
        try {
            Files.createFile(gate);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void awaitAll(List<Running> ranks, String line) {
        ranks.forEach(rank -> rank.awaitOutput("^" + line));
    }

    /** Waits for the ranks of a {@code Hello} job, which are given in order. */
    static void assertTalked(List<Running> ranks) {
        for (int rank = 0; rank < ranks.size(); rank++) {
            assertThat(ranks.get(rank).await().assertSuccess().out())
                    .contains("rank " + rank + " of " + ranks.size() + " talked");
        }
    }

    /** Waits for a rank to end with an uncaught exception, and returns that exception's first line. */
    static String errorOf(Running rank) {
        String err = rank.await().assertExitCode(1).err();
        String start = "Exception in thread \"main\" ";
        return err.lines()
                .filter(line -> line.startsWith(start))
                .map(line -> line.substring(start.length()))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no exception in:\n" + err));
    }

    /** Sends a signal, and returns the time by which it had taken effect. */
    static long strike(String signal, Running victim) {
        if (signal.equals("KILL")) {
            victim.handle().destroyForcibly();
            victim.handle().onExit().join();
        } else {
            Running.signal(signal, victim.handle().pid());
        }
        return System.currentTimeMillis();
    }

    /** Checks that a rank reported the loss of the victim in time, and returns the error's text. */
    static String assertLost(Running survivor, int victim, long sinceMillis, Duration limit) {
        MatchResult loss = survivor.awaitOutput("^lost rank (\\d+) at (\\d+): (.*)\\n");
        assertThat(Integer.parseInt(loss.group(1))).as(loss.group(3)).isEqualTo(victim);
        assertThat(Duration.ofMillis(Long.parseLong(loss.group(2)) - sinceMillis))
                .as("the time to notice that %s", loss.group(3))
                .isLessThan(limit);
        return loss.group(3);
    }

    static void assertSurvived(Running survivor) {
        assertThat(survivor.await().assertSuccess().out().lines()).contains("survived");
    }
}
