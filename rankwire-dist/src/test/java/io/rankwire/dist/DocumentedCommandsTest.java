package io.rankwire.dist;

import static io.rankwire.cli.testing.Checkout.BUILD_LIMIT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.testing.Page;
import io.rankwire.testing.Peers;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the commands of the README and of each example's head, in a fresh copy of the checkout and with no Rankwire jar in
 * the local Maven repository. None needs a GPU: the CUDA module runs the examples with {@code --device cuda}.
 */
@EnabledOnOs(OS.LINUX)
@Timeout(700)
class DocumentedCommandsTest {
    /** The first two run the tests, so no test can run them. {@link InstallTest} and {@link PythonTest} cover the others. */
    private static final Set<String> NOT_RUN =
            Set.of("./build verify", "./build quick", "./build install", "./build wheel");

    private static final String LATE_RECEIVER = "LateReceiver.java";

    @TempDir
    static Path folder;

    private static EmptyRepository repository;
    private static Path checkout;

    @BeforeAll
    static void copyCheckout() throws IOException {
        repository = new EmptyRepository(folder.resolve("repository"));
        checkout = Checkout.copyTo(folder.resolve("clone"));
    }

    @AfterAll
    static void installedNothing() throws IOException {
        repository.close();
        assertThat(repository.folder().resolve("io/rankwire")).doesNotExist();
    }

    @Test
    void theReadmesCommandsAreThoseOfTwoExamples() {
        assertThat(DocumentedCommands.ofReadme())
                .filteredOn(command -> !NOT_RUN.contains(command))
                .containsExactly(commandOf("Sum.java"), commandOf("RingMistyped.java"));
        assertThat(new Page("README.md").text())
                .contains(new Page("examples/Sum.java").text().replaceFirst("(?s)/\\*\\*.*?\\*/\n", ""));
    }

    /** It sleeps for 20 s, so it runs beside the others. */
    @Test
    @Execution(ExecutionMode.CONCURRENT)
    void aLateReceiverDoesNotHoldUpItsSender() {
        Result result = run(LATE_RECEIVER);
        assertThat(result.linesOf(0)).singleElement().asString().matches("isend returned after \\d{1,3} ms");
        assertThat(result.linesOf(1)).containsExactly("received 7.0 after 20 s");
    }

    static List<String> otherExamples() throws IOException {
        Path examples = Command.CHECKOUT.resolve("examples");
        try (Stream<Path> files = Files.walk(examples)) {
            return files.map(file -> examples.relativize(file).toString())
                    .filter(name -> name.endsWith(".java") && !name.equals(LATE_RECEIVER))
                    .sorted()
                    .toList();
        }
    }

    @ParameterizedTest
    @MethodSource("otherExamples")
    void doesWhatItSays(String name) throws IOException {
        switch (name) {
            case "Averaging.java" -> convergesWithoutRankZero(name);
            case "DroppedRequests.java" -> printsOnesAndFours(name);
            case "Exchange.java" -> prints(name, "[0] rank 0 got 11.0", "[1] rank 1 got 10.0");
            case "Halo.java" -> drawsThePictureOfOneProcess(name);
            case "Pipeline.java" -> matchesTheLossOfOneProcess(name);
            case "Replacement.java" -> endsAsAnUnbrokenRunDoes(name);
            case "Ring.java" -> prints(name, "[0] rank 0 got [2.0]", "[1] rank 1 got [0.0]", "[2] rank 2 got [1.0]");
            case "RingMistyped.java" -> failsWithTheReadmesReport(name);
            case "Sum.java" ->
                prints(name, "[0] [3.0, 3.0, 3.0, 3.0]", "[1] [3.0, 3.0, 3.0, 3.0]", "[2] [3.0, 3.0, 3.0, 3.0]");
            case "TensorParallel.java" -> givesTheAnswersOfOneProcess(name);
            case "Tiles.java" -> deliversAllTilesInBoundedMemory(name);
            case "djl/Classifier.java" -> learnsTheRings(name);
            case "pytorch/Loader.java" -> lowersTheLoss(name);
            case "spark/LogisticRegression.java" -> equalsTheResultOfOneThread(name);
            default -> fail("no test runs examples/" + name + "; add a case for it here");
        }
    }

    private static void prints(String name, String... lines) {
        Result result = run(name);
        assertThat(result.out().lines()).containsExactlyInAnyOrder(lines);
        assertThat(result.err().lines()).allMatch(line -> line.startsWith("rankwire: building"));
    }

    private static void convergesWithoutRankZero(String name) {
        String line = alone(commandOf(name).replaceFirst(" 0$", "")).getFirst().replace("1 ranks", "2 ranks");
        prints(name, "[1] " + line, "[2] " + line);
    }

    private static void endsAsAnUnbrokenRunDoes(String name) {
        List<String> unbroken = shell(commandOf(name).replaceFirst(" 0$", ""))
                .run()
                .assertSuccess()
                .linesOf(0);
        assertThat(unbroken.getLast()).startsWith("after 200 steps");
        assertThat(run(name).linesOf(0))
                .contains("rank 0 trains on from step 20")
                .endsWith(unbroken.getLast());
    }

    private static void printsOnesAndFours(String name) {
        // The port that the example names may be another program's.
        String port = ":" + Ports.free();
        List<Command> ranks = DocumentedCommands.ofExample(name).stream()
                .map(command -> shell(command.replace(":29500", port)))
                .toList();
        try (Running receiver = ranks.get(0).start()) {
            ranks.get(1).run().assertSuccess();
            assertThat(receiver.await().assertSuccess().out().lines())
                    .containsExactly("[[1.0, 1.0], [1.0, 1.0]]", "[[4.0, 4.0], [4.0, 4.0]]");
        }
    }

    private static void drawsThePictureOfOneProcess(String name) {
        alone(commandOf(name).replace("waves.png", "alone.png"));
        prints(name, "[0] wrote waves.png");
        assertThat(checkout.resolve("waves.png")).hasSameBinaryContentAs(checkout.resolve("alone.png"));
    }

    private static void givesTheAnswersOfOneProcess(String name) {
        List<String> answers = alone(commandOf(name));
        assertThat(answers).hasSize(5).allMatch(line -> line.matches("[a-z]+ -> [a-z]{8}"));
        prints(name, answers.stream().map(line -> "[0] " + line).toArray(String[]::new));
    }

    private static void matchesTheLossOfOneProcess(String name) {
        List<String> losses = alone(commandOf(name)).subList(1, 6);
        assertThat(run(name).linesOf(3)).hasSize(6).endsWith(losses.toArray(String[]::new));
    }

    private static void failsWithTheReadmesReport(String name) {
        String report = new Page("README.md").text().replaceFirst("(?s).*```\n(Deadlock: .*?)```.*", "$1");
        assertThat(shell(commandOf(name)).run().assertExitCode(1).err()).contains(report);
    }

    private static void deliversAllTilesInBoundedMemory(String name) {
        try (Running job = shell(commandOf(name)).start()) {
            assertThat(job.awaitPeakBytes()).isBetween(108L << 20, 2L << 30);
            assertThat(job.await().assertSuccess().linesOf(1))
                    .containsExactlyElementsOf(IntStream.range(0, 100)
                            .mapToObj(i -> "tile %d: %<d.0 ... %<d.0".formatted(i))
                            .toList());
        }
    }

    private static void learnsTheRings(String name) {
        assumeTrue(System.getProperty("os.arch").equals("amd64"), "the build has PyTorch for x86-64 only");
        assertThat(run(name).out().lines()).hasSize(2).allMatch(line -> line.matches(".* 10[012]\\d of 1024 right"));
    }

    private static void lowersTheLoss(String name) {
        Result result = shell(commandOf(name))
                .env("PATH", pathWith(Peers.python()))
                .run()
                .assertSuccess();
        List<Double> losses = result.linesOf(0).stream()
                .map(line -> Double.valueOf(line.replaceFirst(".*: loss ", "")))
                .toList();
        assertThat(losses).hasSize(5);
        assertThat(losses.getFirst()).isGreaterThan(0.5);
        assertThat(losses.getLast()).isLessThan(0.2);
    }

    private static void equalsTheResultOfOneThread(String name) {
        List<double[]> weights = run(name).linesOf(0).stream()
                .map(line -> Stream.of(line.replaceAll(".*\\[|]", "").split(", "))
                        .mapToDouble(Double::parseDouble)
                        .toArray())
                .toList();
        assertThat(weights).hasSize(3);
        assertThat(weights.get(0))
                .containsExactly(weights.get(1))
                .containsExactly(weights.get(2), within(1e-12))
                .containsExactly(new double[] {2, -1, 0.5, 0}, within(0.1));
    }

    /** Runs an example's commands, each of which must succeed, and returns the result of the last. */
    private static Result run(String name) {
        List<String> commands = DocumentedCommands.ofExample(name);
        assertThat(commands).as("the commands at the head of " + name).isNotEmpty();
        commands.subList(0, commands.size() - 1)
                .forEach(command -> shell(command).run().assertSuccess());
        return shell(commands.getLast()).run().assertSuccess();
    }

    /** Returns what a command prints if it starts one rank only. */
    private static List<String> alone(String command) {
        return shell(command.replaceFirst("-n \\d+", "-n 1"))
                .run()
                .assertSuccess()
                .linesOf(0);
    }

    private static String commandOf(String name) {
        List<String> commands = DocumentedCommands.ofExample(name);
        assertThat(commands).as("the commands at the head of " + name).hasSize(1);
        return commands.getFirst();
    }

    private static Command shell(String command) {
        return Command.of("bash", "-c", command)
                .in(checkout)
                .env("PATH", pathWith(Path.of(System.getProperty("java.home"), "bin", "java")))
                .env("MAVEN_OPTS", repository.mavenOption())
                // DJL would unpack PyTorch in the developer's home folder. Its module's tests have done so here.
                .env("DJL_CACHE_DIR", Command.CHECKOUT.resolve("rankwire-djl/target/djl-cache"))
                .deadline(BUILD_LIMIT);
    }

    private static String pathWith(Path program) {
        return program.getParent() + ":" + System.getenv("PATH");
    }
}
