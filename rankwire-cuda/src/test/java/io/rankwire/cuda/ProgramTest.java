package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.Device;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Ports;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The examples with {@code --device cuda}, as processes, and what a machine that lacks a library is told. */
class ProgramTest {
    private static final Path EXAMPLES = Path.of(System.getProperty("rankwire.checkout"), "examples");

    @TempDir
    static Path classes;

    @TempDir
    Path folder;

    private static String classPath;

    @BeforeAll
    static void compile() {
        Doubles.provide();
        classPath = classes + File.pathSeparator + System.getProperty("java.class.path");
        Stream<String> files = Stream.of("DroppedRequests", "LateReceiver", "Exchange", "Tiles", "Ring", "RingMistyped")
                .map(name -> EXAMPLES.resolve(name + ".java").toString());
        String[] arguments = Stream.concat(Stream.of("-proc:none", "-cp", classPath, "-d", classes.toString()), files)
                .toArray(String[]::new);
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments))
                .isZero();
    }

    /** Returns each rank's output. In the words, RANK stands for the rank. */
    private static List<String> run(int ranks, String backend, int exitCode, String words) {
        String port = Integer.toString(Ports.free());
        List<Child> children = new ArrayList<>();
        try {
            for (int rank = 0; rank < ranks; rank++) {
                String own = Integer.toString(rank);
                Map<String, String> variables =
                        new HashMap<>(Map.of("RANK", own, "LOCAL_RANK", own, "WORLD_SIZE", "" + ranks));
                variables.putAll(Map.of("MASTER_ADDR", "127.0.0.1", "MASTER_PORT", port, "RANKWIRE_BACKEND", backend));
                if (Device.cudaCount() < ranks) {
                    variables.put("NCCL_HOSTID", own);
                }
                String line = words.replace("RANK", own).replace("PORT", port) + " --device cuda";
                children.add(Child.java(classPath, variables, line.split(" ", -1)));
            }
            return children.stream()
                    .map(child -> child.assertExitCode(exitCode).strip())
                    .toList();
        } finally {
            children.forEach(Child::close);
        }
    }

    @Test
    void droppedRequests() {
        assertThat(run(2, "nccl", 0, "DroppedRequests tcp://127.0.0.1:PORT RANK"))
                .containsExactly("[[1.0, 1.0], [1.0, 1.0]]\n[[4.0, 4.0], [4.0, 4.0]]", "");
    }

    @Test
    void lateReceiver() {
        List<String> outputs = run(2, "nccl", 0, "LateReceiver 1");
        assertThat(outputs.get(0)).matches("isend returned after \\d{1,3} ms");
        assertThat(outputs.get(1)).isEqualTo("received 7.0 after 1 s");
    }

    @ParameterizedTest
    @ValueSource(strings = {"rankwire", "nccl"})
    void exchange(String backend) {
        assertThat(run(2, backend, 0, "Exchange")).containsExactly("rank 0 got 11.0", "rank 1 got 10.0");
    }

    /** The tiles are ten times the double's memory, and nobody closes them. */
    @Test
    void tiles() {
        List<String> outputs = run(2, "nccl", 0, "Tiles");
        assertThat(outputs.get(0)).isEmpty();
        assertThat(outputs.get(1).lines())
                .containsExactlyElementsOf(IntStream.range(0, 100)
                        .mapToObj(i -> "tile %d: %<d.0 ... %<d.0".formatted(i))
                        .toList());
    }

    @Test
    void ring() {
        assertThat(run(3, "nccl", 0, "Ring"))
                .containsExactly("rank 0 got [2.0]", "rank 1 got [0.0]", "rank 2 got [1.0]");
        assertThat(run(3, "nccl", 1, "RingMistyped"))
                .allSatisfy(output -> assertThat(output).contains("Deadlock: ranks 0, 1 and 2", "Did you mean src=2?"));
    }

    private static String failureOf(Map<String, String> variables) {
        return Child.java(classPath, variables, "Ring", "--device", "cuda").assertExitCode(1);
    }

    @Test
    void whatIsMissingIsNamed() throws IOException {
        assertThat(failureOf(Map.of("CUDA_VISIBLE_DEVICES", "")))
                .contains("libcuda.so.1 finds no GPU", "CUDA_VISIBLE_DEVICES");
        Doubles.require();
        // The loader stops at a file that is no library, whatever the system has.
        Files.writeString(folder.resolve("libnccl.so.2"), "");
        String path = folder + ":" + System.getenv("LD_LIBRARY_PATH");
        assertThat(failureOf(Map.of("LD_LIBRARY_PATH", path, "RANKWIRE_BACKEND", "nccl")))
                .contains("the backend \"nccl\" cannot start: cannot load libnccl.so.2", "LD_LIBRARY_PATH");
        Files.writeString(folder.resolve("libcuda.so.1"), "");
        assertThat(failureOf(Map.of("LD_LIBRARY_PATH", path))).contains("cannot load libcuda.so.1", "LD_LIBRARY_PATH");
    }

    @Test
    void aRankWithoutTheDriverTellsAPeerThatComesLate() throws IOException {
        Files.writeString(folder.resolve("libcuda.so.1"), "");
        Map<String, String> variables = new HashMap<>(Map.of("WORLD_SIZE", "2", "RANKWIRE_BACKEND", "nccl"));
        variables.putAll(Map.of("MASTER_ADDR", "127.0.0.1", "MASTER_PORT", Integer.toString(Ports.free())));
        Map<String, String> broken = new HashMap<>(variables);
        broken.putAll(Map.of("RANK", "1", "LD_LIBRARY_PATH", folder.toString()));
        variables.put("RANK", "0");
        try (Child first = Child.java(classPath, broken, "Ring")) {
            Poll.until("its warning", () -> first.output().contains("only to tell them"));
            assertThat(Child.java(classPath, variables, "Ring").assertExitCode(1))
                    .contains("rank 1", "cannot load libcuda.so.1");
            assertThat(first.assertExitCode(1)).contains("RankwireException: the backend \"nccl\" cannot start");
        }
    }

    @Test
    void aProgramOnTheCpuLoadsNothingOfThisModule() {
        assertThat(Child.java(classPath, Map.of(), "-verbose:class", "Ring").assertSuccess())
                .contains("rank 0 got [0.0]", "io.rankwire.Device ")
                .doesNotContain("io.rankwire.cuda.");
    }

    @Test
    void blockingCommunicatorsAreRefused() {
        assertThat(failureOf(Map.of("NCCL_COMM_BLOCKING", "1", "RANKWIRE_BACKEND", "nccl")))
                .contains("cannot start: NCCL_COMM_BLOCKING is \"1\"", "unset it");
    }
}
