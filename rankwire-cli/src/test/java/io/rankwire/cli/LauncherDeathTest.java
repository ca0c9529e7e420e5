package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LauncherDeathTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"TERM, 143", "KILL, 137"})
    void leavesNeitherAStubbornRankNorAFrozenOneNorAFile(String signal, int exitCode) {
        Path program = Sources.program(folder, """
                lingerOnExit();
                IO.println(ProcessHandle.current().pid() + " " + getClass().getResource("Program.class").getPath());
                await("never");
                """);
        try (Running job = rankwire("run", "-n", 2, "--max-restarts", 3, "--shutdown-timeout", "0.5", program)
                .start()) {
            Path temporary =
                    Path.of(job.awaitOutput("^\\[0] \\d+ (.+)/classes/").group(1));
            assertThat(temporary).exists();
            Running.signal(
                    "STOP", Long.parseLong(job.awaitOutput("^\\[1] (\\d+) ").group(1)));

            Running.signal(signal, job.handle().pid());

            job.assertAllEndWithin(Duration.ofSeconds(5));
            assertThat(job.await().assertExitCode(exitCode).err()).doesNotContain("restarting", "failed");
            assertThat(temporary).doesNotExist();
        }
    }
}
