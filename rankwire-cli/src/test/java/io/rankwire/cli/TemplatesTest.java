package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Command lines and variables that were written for torchrun, and the surroundings that schedulers give a job. */
class TemplatesTest {
    private static final String SHOW = "echo $RANK/$WORLD_SIZE $TORCHELASTIC_RUN_ID $ROLE_NAME $RANKWIRE_TRANSPORT";

    @TempDir
    Path folder;

    @Test
    void variablesAloneMakeOneJobOfTwoNodes() {
        Command node = Sources.script(folder, "--transport TCP --role rank --tee 3 --no-python", SHOW)
                .env("PET_NNODES", "2:2")
                .env("PET_NPROC_PER_NODE", 2)
                .env("PET_NODE_RANK", 0)
                .env("PET_RDZV_BACKEND", "c10d")
                .env("PET_RDZV_ENDPOINT", "localhost:" + Ports.free())
                .env("PET_RDZV_ID", "job7")
                .env("PET_RDZV_CONF", "join_timeout=60, read_timeout=60")
                .env("PET_LOCAL_RANKS_FILTER", 1);
        try (Running first = node.start()) {
            assertThat(List.of(
                            node.run().assertSuccess().out(),
                            first.await().assertSuccess().out()))
                    .containsExactlyInAnyOrder("[1] 1/4 job7 rank tcp\n", "[3] 3/4 job7 rank tcp\n");
        }
    }

    @Test
    void aFlagBeatsItsVariableAndAnErrorNamesTheVariables() {
        Command job = Sources.script(folder, "-n 1", "echo $WORLD_SIZE").env("PET_NPROC_PER_NODE", 4);
        assertThat(job.run().assertSuccess().out()).isEqualTo("[0] 1\n");
        assertThat(job.env("PET_NNODES", 2).run().assertExitCode(2).err())
                .contains("contradicts -n 1", "PET_NNODES=2", "PET_NPROC_PER_NODE=4");
    }

    @Test
    void withoutAGpuAutoMeansTheCores() {
        Result result = Sources.script(folder, "--nproc_per_node=Auto", "echo")
                .env("CUDA_VISIBLE_DEVICES", "")
                .run()
                .assertSuccess();
        assertThat(result.out()).hasLineCount(Runtime.getRuntime().availableProcessors());
    }

    /** The driver is the CUDA module's test double, which has ten GPUs. */
    @Test
    @EnabledOnOs(OS.LINUX)
    void gpuAndAutoGiveARankForEachGpu() {
        assumeTrue("true".equals(System.getenv("CI")) || Files.exists(Path.of("/usr/bin/gcc")), "gcc is missing");
        Path driver = Command.CHECKOUT.resolve("rankwire-cuda/src/test/c/cuda.c");
        Path library = folder.resolve("libcuda.so.1");
        Command.of("gcc", "-shared", "-fPIC", "-pthread", "-I" + driver.getParent(), "-o", library, driver)
                .run()
                .assertSuccess();
        for (String word : List.of("GPU", "auto")) {
            Command job = Sources.script(folder, "--nproc-per-node " + word, "echo");
            assertThat(job.env("LD_LIBRARY_PATH", folder).run().assertSuccess().out())
                    .hasLineCount(10);
        }
        Command without = Sources.script(folder, "--nproc-per-node gpu", "echo").env("CUDA_VISIBLE_DEVICES", "");
        assertThat(without.run().assertExitCode(2).err()).contains("finds no GPU", "use cpu, auto or a number");
    }

    @Test
    void aPromptAndAProgressBarAppearAsTheyAreWritten() {
        try (Running job = Sources.script(folder, "", """
                printf '\\r1/2' >&2; await first; printf '\\r2/2' >&2; printf 'Continue? '; await second; echo yes
                """).start()) {
            job.awaitOutput("1/2");
            Sources.file(folder, "first", "");
            job.awaitOutput("Continue");
            Sources.file(folder, "second", "");
            Result result = job.await().assertSuccess();
            assertThat(result.out()).isEqualTo("[0] Continue? yes\n");
            assertThat(result.err()).isEqualTo("[0] \r[0] 1/2\r[0] 2/2\n");
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aJobNeedsNoLocaleHomeInputOrUsableTemporaryFolder() throws IOException {
        Checkout.library();
        Path program = Sources.program(folder, """
                IO.println(args[0].equals("\\u00e9") + " " + IO.readln());
                throw new IllegalStateException("reported");
                """);
        Path tooLong = Files.createDirectory(folder.resolve("x".repeat(120)));
        String script = """
                mkdir "$1/gone" && cd "$1/gone" && rmdir "$1/gone"
                exec env -i JAVA_HOME="$2" TMPDIR="$1" HOME=/nonexistent "$3" run "$4" "$(printf '\\303\\251')" <&-
                """;
        Result result = Command.of(
                        "sh",
                        "-c",
                        script,
                        "sh",
                        tooLong,
                        System.getProperty("java.home"),
                        Command.CHECKOUT.resolve("rankwire"),
                        program)
                .run()
                .assertExitCode(1);
        assertThat(result.linesOf(0)).containsExactly("true null");
        assertThat(result.err()).contains("the current folder has been deleted", "IllegalStateException: reported");
        assertThat(Sources.script(folder, "", "true")
                        .env("TMPDIR", folder.resolve("missing"))
                        .run()
                        .assertSuccess()
                        .err())
                .isEmpty();
    }
}
