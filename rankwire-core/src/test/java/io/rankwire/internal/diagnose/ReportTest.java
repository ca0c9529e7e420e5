package io.rankwire.internal.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.diagnose.Snapshot.Call;
import io.rankwire.internal.diagnose.Snapshot.Held;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A report on 64 ranks fits a screen, and still shows the culprit. */
class ReportTest {
    private static final int RANKS = 64;
    private static final String BARRIER = "barrier (collective #7 of the world)";

    @Test
    void aRingOfWrongSourcesIsFolded() {
        String report = Report.deadlock("Deadlock", all(rank -> receiving(rank, "Ring.java:14", 0)));

        assertFitsAScreen(report);
        assertThat(report.lines())
                .startsWith(
                        "Deadlock: ranks 0-63 wait on each other",
                        "  rank 0  recv(float32[1], src=1, tag=0)  at Ring.java:14")
                .contains(
                        "  ranks 3-63  recv(...)  at Ring.java:14",
                        "Cycle of waits: 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 6 -> 7 -> ... -> 63 -> 0",
                        "Hint: rank 0 holds a message from rank 63 that fits. Did you mean src=63?");
        assertThat(report).contains("Sent but not received: 0 -> 1, 1 -> 2, ", "; and 56 more");
    }

    @Test
    void theOneRankThatSkipsABarrierComesFirst() {
        Call barrier = new Call("barrier()", "Train.java:30", "main", 900, BARRIER);
        String report = Report.deadlock(
                "Deadlock",
                all(rank -> rank == 41
                        ? receiving(rank, "Train.java:25", 0)
                        : stuck(rank, (rank + RANKS - 1) % RANKS, barrier, List.of(), List.of())));

        assertFitsAScreen(report);
        assertThat(report.lines().skip(1))
                .startsWith(
                        "  rank 41  recv(float32[1], src=42, tag=0)  at Train.java:25",
                        "  ranks 0-40 and 42-63  barrier()  at Train.java:30");
        assertThat(report).contains("Hint: rank 41 is not in " + BARRIER);
    }

    @Test
    void ranksThatAllDifferAreCutShort() {
        for (int places : new int[] {5, 10, 16, RANKS}) {
            var snapshots = all(rank -> receiving(rank, "Stage.java:" + rank % places, rank));

            assertFitsAScreen(Report.deadlock("Deadlock", snapshots));
            assertFitsAScreen(Report.survey(snapshots.headMap(48, false), List.of(49, 51, 53, 55, 57, 59, 61, 63)));
        }
    }

    private static void assertFitsAScreen(String report) {
        assertThat(report.lines()).as(report).hasSizeLessThanOrEqualTo(30).allMatch(line -> line.length() <= 160);
    }

    private static NavigableMap<Integer, Snapshot> all(IntFunction<Snapshot> snapshot) {
        NavigableMap<Integer, Snapshot> all = new TreeMap<>();
        IntStream.range(0, RANKS).forEach(rank -> all.put(rank, snapshot.apply(rank)));
        return all;
    }

    private static Snapshot receiving(int rank, String site, int tag) {
        int next = (rank + 1) % RANKS;
        int previous = (rank + RANKS - 1) % RANKS;
        return stuck(
                rank,
                next,
                new Call("recv(float32[1], src=" + next + ", tag=" + tag + ")", site, "main", 900, ""),
                List.of(new Held(previous, "tag " + tag + ", float32[1]")),
                List.of("rank %d holds a message from rank %d that fits. Did you mean src=%d?"
                        .formatted(rank, previous, previous)));
    }

    private static Snapshot stuck(int rank, int blocker, Call call, List<Held> held, List<String> hints) {
        return new Snapshot(
                rank,
                Snapshot.State.STUCK,
                1,
                900,
                List.of(blocker),
                List.of(call),
                call.collective().isEmpty()
                        ? List.of()
                        : List.of(new Snapshot.Pending(call.collective(), List.of(blocker))),
                List.of(),
                held.size(),
                held,
                hints,
                List.of(),
                List.of());
    }
}
