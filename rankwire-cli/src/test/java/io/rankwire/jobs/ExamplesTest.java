package io.rankwire.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.spi.ToolProvider;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs the examples as ranks that are started by hand, over TCP. The package's {@code DocumentedCommandsTest} runs them as
 * their heads say, which is over shared memory.
 */
@EnabledOnOs(OS.LINUX)
@Isolated // Some fill both cores by themselves.
@Execution(ExecutionMode.SAME_THREAD)
class ExamplesTest {
    private static final Path EXAMPLES = Command.CHECKOUT.resolve("examples");

    @TempDir
    Path folder;

    @Test
    void aJobOf32ProcessesFinishes() {
        Result result = Command.rankwire(
                        "run", "-n", 32, "-J-XX:TieredStopAtLevel=1", EXAMPLES.resolve("Averaging.java"), 5)
                .deadline(Duration.ofMinutes(4))
                .run()
                .assertSuccess();
        assertThat(result.out().lines())
                .hasSize(31)
                .allMatch(line -> line.endsWith("] " + bestLine() + " on 31 ranks"));
    }

    @Test
    void averagingConvergesWithoutRankZero() {
        Path file = EXAMPLES.resolve("Averaging.java");
        try (Job job = Job.tcp(3).env("RANKWIRE_TRANSPORT", "tcp")) {
            assertThat(outputs(job.startAll(compiled(file, 0))))
                    .containsExactly("", bestLine() + " on 2 ranks", bestLine() + " on 2 ranks");
        }
    }

    /** The least-squares line through all of Averaging's points, in closed form. A lost share would shift it. */
    private static String bestLine() {
        Random random = new Random(1);
        double[] x = random.doubles(1000, -2, 2).toArray();
        double[] y = DoubleStream.of(x)
                .map(v -> 3 * v - 1 + random.nextGaussian() / 2)
                .toArray();
        double meanX = DoubleStream.of(x).average().orElseThrow();
        double meanY = DoubleStream.of(y).average().orElseThrow();
        double slope = IntStream.range(0, x.length)
                        .mapToDouble(i -> (x[i] - meanX) * y[i])
                        .sum()
                / DoubleStream.of(x).map(v -> (v - meanX) * v).sum();
        return String.format(Locale.ROOT, "y = %.5f x %+.5f", slope, meanY - slope * meanX);
    }

    @Test
    void pipelineMatchesTheLossOfOneProcess() {
        Path file = EXAMPLES.resolve("Pipeline.java");
        List<Object> words = compiled(file);
        List<String> losses = alone(words).lines().skip(1).toList();
        assertThat(losses).hasSize(5);
        assertThat(lastNumber(losses.getLast())).isLessThan(lastNumber(losses.getFirst()) / 20);
        try (Job job = Job.tcp(3).env("RANKWIRE_TRANSPORT", "tcp")) {
            assertThat(outputs(job.startAll(words)))
                    .containsExactly(
                            "schedule F0 F1 F2 B0 F3 B1 F4 B2 F5 B3 B4 B5",
                            "schedule F0 F1 B0 F2 B1 F3 B2 F4 B3 F5 B4 B5",
                            "schedule F0 B0 F1 B1 F2 B2 F3 B3 F4 B4 F5 B5\n" + String.join("\n", losses));
        }
    }

    private static double lastNumber(String line) {
        return Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1));
    }

    @Test
    void haloDrawsThePictureOfOneProcess() throws IOException {
        Path file = EXAMPLES.resolve("Halo.java");
        Path picture = folder.resolve("waves.png");
        List<Object> words = compiled(file, picture);
        alone(words);
        Path expected = Files.move(picture, folder.resolve("alone.png"));
        BufferedImage image = ImageIO.read(expected.toFile());
        for (int edge : new int[] {133, 266}) {
            assertThat(IntStream.range(0, 400).map(x -> image.getRGB(x, edge)).distinct())
                    .as("the shades of the waves where two bands meet")
                    .hasSizeGreaterThan(30);
        }
        try (Job job = Job.tcp(3).env("RANKWIRE_TRANSPORT", "tcp")) {
            assertThat(outputs(job.startAll(words))).containsExactly("wrote " + picture, "", "");
        }
        assertThat(picture).hasSameBinaryContentAs(expected);
    }

    private static String alone(List<Object> words) {
        try (Job job = Job.tcp(1)) {
            return outputs(job.startAll(words)).getFirst();
        }
    }

    @Test
    void droppedRequestsPrintsOnesAndFours() {
        Path file = EXAMPLES.resolve("DroppedRequests.java");
        try (Job job = Job.tcp(2)) {
            List<Running> ranks = Stream.of(0, 1)
                    .map(rank -> Command.of(RankJvm.JAVA, "-cp", Checkout.library(), file, job.address, rank))
                    .map(command -> job.start(command.env("RANKWIRE_TRANSPORT", "tcp")))
                    .toList();
            ranks.get(1).await().assertSuccess();
            assertThat(ranks.get(0).await().assertSuccess().out().lines())
                    .containsExactly("[[1.0, 1.0], [1.0, 1.0]]", "[[4.0, 4.0], [4.0, 4.0]]");
        }
    }

    @Test
    void lateReceiverSendsWithoutWaiting() {
        Path file = EXAMPLES.resolve("LateReceiver.java");
        try (Job job = Job.tcp(2).env("RANKWIRE_TRANSPORT", "tcp")) {
            List<Running> ranks = job.startAll(compiled(file, 2));
            String millis =
                    ranks.get(0).awaitOutput("isend returned after (\\d+) ms").group(1);
            assertThat(Long.parseLong(millis)).isLessThan(1000);
            ranks.get(0).await().assertSuccess();
            assertThat(ranks.get(1).await().assertSuccess().out().lines()).containsExactly("received 7.0 after 2 s");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void exchangeSwaps(String transport) {
        Path file = EXAMPLES.resolve("Exchange.java");
        // With no budget, neither send can end before its receive is posted.
        try (Job job = Job.tcp(2).env("RANKWIRE_TRANSPORT", transport).env("RANKWIRE_UNMATCHED_BUDGET", 0)) {
            assertThat(outputs(job.startAll(compiled(file)))).containsExactly("rank 0 got 11.0", "rank 1 got 10.0");
        }
    }

    @Test
    void tilesDeliversAllTilesInBoundedMemory() {
        Path file = EXAMPLES.resolve("Tiles.java");
        List<Object> words = compiled(file);
        try (Job job = Job.tcp(2).env("RANKWIRE_TRANSPORT", "tcp")) {
            List<Running> ranks = Stream.of(0, 1)
                    .map(rank -> job.start(job.command(rank, words).deadline(Duration.ofMinutes(4))))
                    .toList();
            long[] peakBytes = new long[2];
            while (ranks.stream().anyMatch(rank -> rank.handle().isAlive())) {
                for (int rank = 0; rank < 2; rank++) {
                    peakBytes[rank] = Math.max(
                            peakBytes[rank], Running.peakBytesOf(ranks.get(rank).handle()));
                    assertThat(peakBytes[rank]).as("rank %d's peak", rank).isLessThan(2L << 30);
                }
                Proc.pause(Duration.ofMillis(20));
            }
            assertThat(ranks.get(0).await().assertSuccess().err()).isEmpty();
            assertThat(ranks.get(1).await().assertSuccess().out().lines())
                    .containsExactlyElementsOf(IntStream.range(0, 100)
                            .mapToObj(i -> "tile %d: %<d.0 ... %<d.0".formatted(i))
                            .toList());
            assertThat(Math.min(peakBytes[0], peakBytes[1]))
                    .as("a peak holds a tile")
                    .isGreaterThan(108L << 20);
        }
    }

    @Test
    void ringRotates() {
        Path file = EXAMPLES.resolve("Ring.java");
        List<String> expected = List.of("rank 0 got [2.0]", "rank 1 got [0.0]", "rank 2 got [1.0]");
        try (Job job = Job.file(3, folder).env("RANKWIRE_TRANSPORT", "tcp")) {
            assertThat(outputs(job.startAll(compiled(file)))).isEqualTo(expected);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void ringMistypedReportsTheDeadlock(String transport) throws IOException {
        Path file = EXAMPLES.resolve("RingMistyped.java");
        int line = 1
                + Files.readAllLines(file).stream().map(String::strip).toList().indexOf("world.recv(value, next);");
        String report = """
                io.rankwire.DeadlockException: Deadlock: ranks 0, 1 and 2 wait on each other
                  rank 0  recv(float32[1], src=1, tag=0)  at RingMistyped.java:%d
                  rank 1  recv(float32[1], src=2, tag=0)  at RingMistyped.java:%<d
                  rank 2  recv(float32[1], src=0, tag=0)  at RingMistyped.java:%<d
                Cycle of waits: 0 -> 1 -> 2 -> 0
                Sent but not received: 0 -> 1, 1 -> 2, 2 -> 0 (tag 0, float32[1])
                Hint: rank 0 holds a message from rank 2 that fits. Did you mean src=2?
                """.formatted(line);
        try (Job job = Job.file(3, folder).env("RANKWIRE_TRANSPORT", transport)) {
            List<Running> ranks = job.startAll(compiled(file));
            // The deadlock begins no earlier than the last rank's world.
            ranks.forEach(rank -> new Proc(rank).awaitWorld());
            long startNanos = System.nanoTime();
            List<Result> results = ranks.stream().map(Running::await).toList();
            assertThat(Duration.ofNanos(System.nanoTime() - startNanos)).isLessThan(Duration.ofSeconds(3));
            assertThat(results)
                    .allSatisfy(
                            result -> assertThat(result.assertExitCode(1).err()).contains(report));
        }
    }

    private static List<String> outputs(List<Running> ranks) {
        return ranks.stream()
                .map(rank -> rank.await().assertSuccess().out().strip())
                .toList();
    }

    /** Compiles once here instead of in every rank, and returns the command. */
    private List<Object> compiled(Path file, Object... args) {
        String library = Checkout.library().toString();
        String classes = folder.resolve("classes").toString();
        String[] options = {"-Xlint:all", "-Werror", "-proc:none", "-cp", library, "-d", classes, file.toString()};
        assertThat(ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.err, options))
                .as("javac's exit code")
                .isZero();
        List<Object> words = new ArrayList<>(
                List.of(RankJvm.JAVA, RankJvm.NATIVE_ACCESS, "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
        words.addAll(List.of("-cp", library + File.pathSeparator + classes));
        words.add(file.getFileName().toString().replace(".java", ""));
        words.addAll(List.of(args));
        return words;
    }
}
