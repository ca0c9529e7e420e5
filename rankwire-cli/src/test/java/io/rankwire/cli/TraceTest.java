package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceTest {
    private Path file;

    @BeforeEach
    void chooseFile(@TempDir Path folder) {
        file = folder.resolve("trace.json");
    }

    private List<JsonNode> events(String phase) throws IOException {
        return Json.parse(Files.readString(file))
                .get("traceEvents")
                .valueStream()
                .filter(event -> event.get("ph").asText().equals(phase))
                .toList();
    }

    /** Returns the slice that a viewer binds an arrow's end to, which must be the only one there. */
    private JsonNode sliceUnder(JsonNode end) throws IOException {
        double at = end.get("ts").asDouble();
        List<JsonNode> slices = events("X").stream()
                .filter(slice -> slice.get("tid").equals(end.get("tid")))
                .filter(slice -> slice.get("ts").asDouble() <= at
                        && at < slice.get("ts").asDouble() + slice.get("dur").asDouble())
                .toList();
        assertThat(slices).hasSize(1);
        return slices.getFirst();
    }

    /** The ranks' runtime has no JFR, which neither they nor the trace may need. */
    @Test
    void drawsAnArrowFromEachSendToItsReceive() throws IOException {
        Subjects.launch("exchange", "-n", 2, "--trace", file, "-J--limit-modules=java.base")
                .run()
                .assertSuccess();

        assertThat(events("M"))
                .extracting(event -> event.at("/args/name").asText())
                .contains("rank 0", "rank 1");
        assertThat(events("X"))
                .extracting(slice -> slice.get("pid") + " " + slice.get("name").asText())
                .containsExactlyInAnyOrder(
                        "1 send", "1 isend", "1 isend", "1 barrier", "2 irecv", "2 recv", "2 recv", "2 barrier");
        assertThat(events("s")).hasSize(3);
        for (JsonNode tail : events("s")) {
            List<JsonNode> heads = events("f").stream()
                    .filter(head -> head.get("id").equals(tail.get("id")))
                    .toList();
            assertThat(heads).hasSize(1);
            assertThat(heads.getFirst().get("ts").asDouble())
                    .isGreaterThan(tail.get("ts").asDouble());
            JsonNode send = sliceUnder(tail).get("args");
            JsonNode receive = sliceUnder(heads.getFirst()).get("args");
            assertThat(receive.get("tag")).isEqualTo(send.get("tag"));
            assertThat(receive.get("bytes")).isEqualTo(send.get("bytes"));
            assertThat(receive.get("peer").asInt()).isZero();
        }
    }

    @Test
    void showsTheCallsOfADeadlock() throws IOException {
        Subjects.launch("deadlock", "-n", 2, "--trace", file).run().assertExitCode(1);

        assertThat(events("X"))
                .extracting(slice -> slice.at("/args/call").asText())
                .containsExactlyInAnyOrder("recv(float32[1], src=1, tag=0)", "recv(float32[1], src=0, tag=0)");
        assertThat(events("X"))
                .extracting(slice -> slice.at("/args/error").asText())
                .contains("DeadlockException");
        assertThat(events("X"))
                .extracting(slice -> slice.at("/args/at").asText())
                .allMatch(site -> site.matches("\\w+\\.java:\\d+"));
    }

    @Test
    void keepsWhatAKilledRankDidAndWasDoing() throws IOException {
        try (Running job = Subjects.launch("linger", "-n", 2, "--transport", "tcp", "--trace", file)
                .start()) {
            job.awaitOutput("ready 0");
            Running.signal(
                    "KILL", Long.parseLong(job.awaitOutput("ready 1 (\\d+)").group(1)));
            job.await().assertExitCode(137);
        }

        assertThat(events("X"))
                .extracting(slice -> slice.at("/args/call").asText()
                        + slice.at("/args/unfinished").asText())
                .contains("recv(float32[4], src=0, tag=1)", "irecv(int8[1], src=0, tag=9)true");
    }

    @Test
    void refusesAFileThatItCannotWriteBeforeTheJobStarts() {
        Result result = Subjects.launch("exchange", "--trace", file.resolve("missing/trace.json"))
                .run()
                .assertExitCode(2);

        assertThat(result.err()).startsWith("rankwire: cannot write the trace to " + file);
    }
}
