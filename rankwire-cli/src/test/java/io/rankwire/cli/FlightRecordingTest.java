package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.Tensor;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlightRecordingTest {
    @TempDir
    Path folder;

    private static List<RecordedEvent> operations(Path recording) throws IOException {
        return RecordingFile.readAllEvents(recording).stream()
                .filter(event -> event.getEventType().getName().equals("io.rankwire.Operation"))
                .toList();
    }

    private static void jcmd(long pid, String command) {
        Command.of(Path.of(System.getProperty("java.home"), "bin", "jcmd"), pid, command)
                .run()
                .assertSuccess();
    }

    @Test
    void aRecordingFromTheStartHasEveryOperation() throws IOException {
        Path recording = folder.resolve("all.jfr");
        Subjects.launch("exchangeLocally", "-J-XX:StartFlightRecording=settings=none,filename=" + recording)
                .run()
                .assertSuccess();

        assertThat(operations(recording))
                .extracting(event -> event.getInt("rank") + " " + event.getString("name") + " " + event.getInt("peer")
                        + " " + event.getInt("tag") + " " + event.getLong("bytes") + " " + event.getLong("sequence"))
                .containsExactlyInAnyOrder(
                        "0 send 1 1 16 1",
                        "0 isend 1 2 4194304 2",
                        "0 isend 1 3 16 3",
                        "0 barrier -1 -1 0 0",
                        "1 recv 0 1 16 1",
                        "1 recv 0 2 4194304 2",
                        "1 irecv 0 3 16 3",
                        "1 barrier -1 -1 0 0");
    }

    @Test
    void startsWithoutJfrAndNoticesALaterRecording() throws IOException {
        Path recording = folder.resolve("later.jfr");
        try (Running job = Subjects.launch("chatter", "-J-Xlog:class+load", "-J-Djava.io.tmpdir=" + folder)
                .start()) {
            long pid = Long.parseLong(job.awaitOutput("ready (\\d+)").group(1));
            jcmd(pid, "JFR.start name=later settings=none");
            long deadlineNanos = System.nanoTime() + Duration.ofSeconds(20).toNanos();
            do {
                assertThat(System.nanoTime() - deadlineNanos).isNegative();
                jcmd(pid, "JFR.dump name=later filename=" + recording);
            } while (operations(recording).isEmpty());
            Running.signal("KILL", pid);
            Result result = job.await();

            assertThat(operations(recording).getFirst().getString("call")).contains("float32[4]");
            assertThat(result.out().substring(0, result.out().indexOf("ready " + pid)))
                    .contains("io.rankwire.internal.runtime.Engine ")
                    .doesNotContain("jdk.jfr.");
        }
    }

    @Test
    void aCallOfSeveralStagesIsOneEventWithItsOwnError() throws IOException {
        Path file = folder.resolve("stages.jfr");
        try (Recording recording = new Recording()) {
            recording.start();
            Rankwire.runLocal(2, world -> {
                world.allGatherStrings("text");
                assertThatThrownBy(() -> world.allReduce(Tensor.wrap(new int[1]), (_, _) -> {
                            throw new IllegalStateException("refused");
                        }))
                        .isInstanceOf(RankwireException.class);
            });
            recording.dump(file);
        }
        assertThat(operations(file))
                .filteredOn(event -> event.getInt("rank") == 0)
                .extracting(event -> event.getString("error"))
                .containsExactlyInAnyOrder(null, "RankwireException");
    }
}
