package io.rankwire.internal.trace;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceLogTest {
    @TempDir
    Path folder;

    private static Activity activity(String call, long startNanos, long endNanos, String error) {
        return new Activity(
                -7,
                3,
                Activity.Kind.RECEIVE,
                call,
                "train.py:7",
                startNanos,
                endNanos,
                new Activity.Message(1, 2, 8, 5),
                error);
    }

    @Test
    void keepsTheLatestOperationsAndAnOldOneThatEndsLate() throws IOException {
        TraceLog log = new TraceLog(folder.resolve("log"));
        long slow = log.add(activity("irecv()", -1, Activity.UNFINISHED, ""));
        for (int i = 0; i < TraceLog.CAPACITY; i++) {
            log.add(activity("recv()", i, i + 1, ""));
        }
        Activity ended = activity("irecv()", -1, 200_000, "PeerLostException");
        log.replace(slow, ended);

        List<Activity> read = TraceLog.read(folder.resolve("log"));

        assertThat(read.size()).isEqualTo(TraceLog.CAPACITY);
        assertThat(read.stream().filter(each -> each.startNanos() < 2))
                .containsExactlyInAnyOrder(ended, activity("recv()", 1, 2, ""));
    }

    @Test
    void cutsLongTextsWithoutHarmToTheNextEntry() throws IOException {
        TraceLog log = new TraceLog(folder.resolve("log"));
        long first = log.add(activity("recv()", 0, Activity.UNFINISHED, ""));
        log.add(activity("recv()", 1, 2, ""));
        log.replace(first, activity("c".repeat(999), 0, 3, "e".repeat(999)));

        assertThat(TraceLog.read(folder.resolve("log")))
                .containsExactly(activity("c".repeat(160), 0, 3, "e".repeat(40)), activity("recv()", 1, 2, ""));
    }
}
