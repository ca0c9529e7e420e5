package io.rankwire.gloo;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.testing.Peers;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs with real PyTorch ranks. */
class PyTorchTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"JP", "PJP", "PPJJ", "JPPJP"})
    void everyRankGetsTheBitsThatItWouldAmongPyTorchRanks(String layout) throws IOException {
        MixedJob reference = new MixedJob(folder, "P".repeat(layout.length()));
        int cases = CollectiveCase.prepare(folder);
        List<String> expected = reference.run("collectives");
        List<String> actual = new MixedJob(folder, layout).run("collectives");
        for (int rank = 0; rank < layout.length(); rank++) {
            assertThat(results(actual.get(rank))).as("rank %d", rank).hasSize(cases);
            List<String> right = results(expected.get(rank));
            assertThat(results(actual.get(rank)).stream().filter(line -> !right.contains(line)))
                    .as("the wrong results of rank %d", rank)
                    .isEmpty();
        }
    }

    private static List<String> results(String output) {
        return output.lines().filter(line -> line.startsWith("case ")).toList();
    }

    @ParameterizedTest
    @CsvSource({
        "composed, JPP",
        "composed, PJJP",
        "messages, JP",
        "strings, JPJ",
        "javaRanksDisagree, JPJJ",
        "pythonDisagrees, JP",
        "pythonDisagrees, PJ",
        "groups, JPJP",
        "nestedGroups, JPJ",
        "anySource, JPJP",
        "lateGroup, JPP",
        "javaLeaves, JP",
        "javaLeaves, PJ",
        "pythonLeaves, JP",
        "pythonLeaves, PJ",
        "javaDies, JPP",
        "pythonDies, PJP",
        "halfSent, PJ"
    })
    void bothSidesPass(String scenario, String layout) throws IOException {
        new MixedJob(folder, layout).run(scenario);
    }

    @Test
    void lookingAtAKeyReleasesNobodyWhoWaitsForIt() throws IOException {
        new MixedJob(folder, "PJ").run("lookedAt");
    }

    @Test
    void ranksOfBothKindsWaitTogetherForALateOne() throws IOException {
        new MixedJob(folder, "PJPP").with("LATE_RANK", "3").run("composed");
    }

    @Test
    void mistakesFailTheJavaSideAndNeverAbortPython() throws IOException {
        new MixedJob(folder, "PJ").with("RANKWIRE_UNMATCHED_BUDGET", "0").run("mistakes");
    }

    @Test
    void closingDropsWhatWasNeverReceivedSoThatPythonCanGoOn() throws IOException {
        List<String> outputs = new MixedJob(folder, "PJ")
                .with("RANKWIRE_UNMATCHED_BUDGET", "0")
                .run("unreceived");
        assertThat(outputs.get(1)).contains("1 message never received: from rank 0 (tag 1, 67108864 bytes)");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GLOO_SOCKET_IFNAME      | lo,lo
            TORCH_GLOO_LAZY_INIT    | 1
            TORCH_DIST_INIT_BARRIER | 1
            OWN_STORE               | 1
            """)
    void pyTorchsSettingsAreFollowed(String variable, String value) throws IOException {
        new MixedJob(folder, "PJP").with(variable, value).run("groups");
    }

    @Test
    void ranksMeetAtAnAddressOrInAFile() throws IOException {
        Path file = folder.resolve("store");
        new MixedJob(folder, "PJP")
                .with("RANKWIRE_INIT_METHOD", "file://" + file)
                .run("groups");
        new MixedJob(folder, "JPP")
                .with("RANKWIRE_INIT_METHOD", "tcp://localhost:" + Ports.free())
                .run("groups");
    }

    @Test
    void ranksMeetInTorchrunsStore() throws IOException, InterruptedException {
        String choose =
                "script=$1; shift; if [ $RANK = 1 ]; then exec \"$0\" \"$script\" messages; else exec \"$@\"; fi";
        Path log = folder.resolve("log");
        List<String> launcher = List.of(
                Peers.torchrun().toString(),
                "--nproc_per_node=2",
                "--master_addr=127.0.0.1",
                "--master_port=" + Ports.free(),
                "--log_dir=" + folder,
                "--no_python",
                "sh",
                "-c",
                choose,
                Peers.python().toString(),
                Forker.SCRIPTS.resolve("ranks.py").toString());
        ProcessBuilder builder = new ProcessBuilder(
                        Stream.concat(launcher.stream(), MixedJob.javaCommand("messages").stream())
                                .toList())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        MixedJob.isolate(builder);
        builder.environment()
                .putAll(Map.of(
                        "RANKWIRE_BACKEND", "gloo", "GLOO_SOCKET_IFNAME", "lo", "JOB_FOLDER", folder.toString()));
        Process torchrun = builder.start();
        try {
            torchrun.waitFor(90, TimeUnit.SECONDS);
        } finally {
            torchrun.descendants().forEach(ProcessHandle::destroyForcibly);
            torchrun.destroyForcibly();
        }
        String output = Files.readString(log);
        assertThat(output.split(MixedJob.PASSED, -1)).as(output).hasSize(3);
    }
}
