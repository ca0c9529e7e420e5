package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Document;

/** {@code rankwire bench} as real processes. It looks at what is reported, never at how fast that is. */
class BenchTest {
    @TempDir
    Path folder;

    private Command bench(Object... args) {
        return Command.rankwire(Stream.concat(Stream.of("bench", "--warm-up", 0.01, "--time", 0.01), Stream.of(args))
                        .toArray())
                .in(folder);
    }

    @Test
    void launchesItsRanksAndReportsInEveryForm() throws Exception {
        Result result = bench(
                        "latency:4,1021",
                        "--csv",
                        "a b.csv",
                        "allreduce",
                        "--sizes",
                        "64k",
                        "--json=a.json",
                        "--svg",
                        "a.svg",
                        "-J-Duser.language=de")
                .run()
                .assertSuccess();
        assertThat(result.err().lines()).hasSize(6).last().asString().startsWith("6/6 allreduce 64 KiB wrapped: ");
        assertThat(result.out())
                .startsWith("Rankwire " + Checkout.version() + ": 2 ranks, backend rankwire, transport auto")
                .containsSubsequence(
                        "\nAllocated tensors\n", "median us", "p99 us", "\npingpong", "1021 B", "\nWrapped arrays\n");

        JsonNode results =
                Json.parse(Files.readString(folder.resolve("a.json"))).path("results");
        assertThat(Json.column(results, "bytes")).containsExactly("4", "1021", "65536", "4", "1021", "65536");
        List<String> csv = Files.readAllLines(folder.resolve("a b.csv"));
        assertThat(csv).hasSize(7);
        assertThat(csv.get(0)).startsWith("case,memory,dtype,bytes,median_us,p99_us,mean_us,gb_per_s,");
        assertThat(csv.get(5)).startsWith("pingpong,wrapped,uint8,1021,").endsWith(",2,rankwire,auto,fresh");
        for (int i = 0; i < results.size(); i++) {
            JsonNode row = results.get(i);
            assertThat(Double.parseDouble(csv.get(i + 1).split(",", -1)[4]))
                    .isPositive()
                    .isEqualTo(row.path("median_us").asDouble());
            assertThat(row.path("gb_per_s").asDouble()
                            * 1e3
                            * row.path("mean_us").asDouble())
                    .isCloseTo(row.path("bytes").asDouble(), withinPercentage(0.2));
        }

        Document chart = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(folder.resolve("a.svg").toFile());
        assertThat(chart.getElementsByTagName("circle").getLength())
                .as("a median and a tail for each")
                .isEqualTo(12);
        assertThat(Files.readString(folder.resolve("a.svg"))).doesNotContain("NaN", "Infinity");
    }

    @Test
    void underAnotherLauncherItIsOneRankWithTheFlagsOfARank() throws IOException {
        int port = Ports.free();
        Path temporary = Files.createDirectory(folder.resolve("tmp"));
        List<Command> ranks = Stream.of(0, 1)
                .map(rank -> bench("barrier", "--transport", "tcp", "--json", "a.json", "-J-Xss2m")
                        .env("JDK_JAVA_OPTIONS", "-Djava.io.tmpdir=" + temporary)
                        .env("RANK", rank)
                        .env("WORLD_SIZE", 2)
                        .env("MASTER_ADDR", "127.0.0.1")
                        .env("MASTER_PORT", port))
                .toList();
        try (Running other = ranks.get(1).start()) {
            assertThat(ranks.get(0).run().assertSuccess().out()).contains("2 ranks", "transport tcp", "\nbarrier ");
            assertThat(other.await().assertSuccess().out()).isEmpty();
        }
        assertThat(Json.parse(Files.readString(folder.resolve("a.json")))
                        .path("jvm_options")
                        .toString())
                .contains("--enable-native-access", "-Xss2m")
                .doesNotContain("-XX:", "tmpdir");
        assertThat(temporary).isEmptyDirectory();
    }

    @Test
    void aSignalLosesNoCaseThatHasEnded() throws IOException {
        Command sweep = Command.rankwire("bench", "latency:4..64MiB", "--warm-up", 0.5, "--time", 0, "--csv", "a.csv");
        try (Running running = sweep.in(folder).start()) {
            running.awaitOutput("^2/");
            Running.signal("TERM", running.handle().pid());
            assertThat(running.await().out()).containsOnlyOnce("\nAllocated tensors\n");
        }
        assertThat(Files.readAllLines(folder.resolve("a.csv"))).hasSizeBetween(3, 50);
    }

    @Test
    void aFullDiskCostsOneReportAndAFlagCanBeSetToFalse() throws IOException {
        Result result = bench("barrier", "--unchanged=false", "--csv", "/dev/full", "--json", "a.json")
                .run()
                .assertExitCode(2);
        assertThat(result.err()).contains("cannot write /dev/full");
        assertThat(Json.parse(Files.readString(folder.resolve("a.json")))
                        .path("data")
                        .asText())
                .isEqualTo("fresh");
    }

    @Test
    void aJobThatCannotWorkIsRefused() {
        assertThat(bench("-n", 1).run().assertExitCode(2).err())
                .isEqualTo("rankwire: one rank has nobody to talk to; use -n 2 or more\n");
        Result tooLarge = bench("oneway:64MiB", "-J-Xmx64m").run().assertExitCode(2);
        assertThat(tooLarge.err()).contains("oneway 64 MiB wrapped needs 128 MiB per rank", "add -J-Xmx256m");
        assertThat(tooLarge.out()).isEmpty();
    }
}
