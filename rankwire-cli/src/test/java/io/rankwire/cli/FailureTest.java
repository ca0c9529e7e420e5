package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs in which a rank fails. */
class FailureTest {
    @TempDir
    Path folder;

    @Test
    void theFirstCauseComesLastAndOnceThoughItsRankLingers() {
        Path program = Sources.program(folder, """
                if (rank == 1) {
                    lingerOnExit();
                    signal("up");
                    await("lost");
                    throw new IllegalStateException("the real cause");
                }
                Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                    try { signal("lost"); } catch (Exception e) { throw new AssertionError(e); }
                }));
                await("up");
                throw new RuntimeException(new io.rankwire.PeerLostException(1, "rank 1 is gone"));
                """);
        try (Running job =
                rankwire("run", "-n", 2, "--log-dir", folder, program).start()) {
            Result result = job.await().assertExitCode(1);
            assertThat(result.err()).containsOnlyOnce("the real cause").endsWith("""
                    rankwire: rank 1 failed with exit code 1:
                    java.lang.IllegalStateException: the real cause
                    \tat Program.main(Program.java:6)
                    """);
            assertThat(result.errorLinesOf(0)).anyMatch(line -> line.contains("rank 1 is gone"));
            assertThat(folder.resolve("rank-1.log")).content().contains("the real cause");
            job.assertAllEndWithin(Duration.ZERO);
        }
    }

    @Test
    void theOthersGetAGraceAndThenSigterm() {
        Path program = Sources.program(folder, """
                if (rank == 0) { await("up"); signal("exiting"); System.exit(7); }
                Runtime.getRuntime().addShutdownHook(new Thread(() -> IO.println("terminated")));
                signal("up");
                await("exiting");
                Thread.sleep(300);
                IO.println("my own error");
                await("never");
                """);
        Result result = rankwire("run", "-n", 2, program).run().assertExitCode(7);
        assertThat(result.linesOf(1)).containsExactly("my own error", "terminated");
        assertThat(result.err()).isEqualTo("rankwire: rank 0 failed with exit code 7\n");
    }

    @Test
    void aSignalIsNamed() {
        Path program = Sources.program(folder, """
                IO.println("pid " + ProcessHandle.current().pid());
                await("never");
                """);
        try (Running job = rankwire("run", program).start()) {
            Running.signal("KILL", Long.parseLong(job.awaitOutput("pid (\\d+)$").group(1)));
            assertThat(job.await().assertExitCode(137).err())
                    .isEqualTo("rankwire: rank 0 was killed by SIGKILL (exit code 137)\n");
        }
    }

    @Test
    void aTraceThatAllRanksShareIsPrintedOnce() {
        Path program = Sources.program(folder, """
                signal("up" + rank);
                await("up" + (1 - rank));
                Thread.currentThread().interrupt();
                throw new IllegalStateException("everywhere");
                """);
        assertThat(rankwire("run", "-n", 2, program).run().assertExitCode(1).err())
                .containsOnlyOnce("everywhere")
                .contains("the same java.lang.IllegalStateException as on rank");
    }

    @Test
    void eachRestartHasAFreshStore() {
        Path program = Sources.program(folder, """
                int restarts = Integer.parseInt(System.getenv("TORCHELASTIC_RESTART_COUNT"));
                try (var store = connect()) { IO.println(restarts + " " + store.add("visits", 1)); }
                System.exit(restarts < 2 ? 3 + restarts : 0);
                """);
        Result recovered = rankwire("run", "--max-restarts", 5, "--log-dir", folder, program)
                .run()
                .assertSuccess();
        assertThat(recovered.linesOf(0)).containsExactly("0 1", "1 1", "2 1");
        assertThat(folder.resolve("rank-0.restart-2.log")).hasContent("2 1");

        Result exhausted = rankwire("run", "--max_restarts", 1, program).run().assertExitCode(4);
        assertThat(exhausted.err()).isEqualTo("""
                rankwire: rank 0 failed with exit code 3
                rankwire: restarting all ranks (1 of 1)
                rankwire: rank 0 failed with exit code 4
                """);
    }
}
