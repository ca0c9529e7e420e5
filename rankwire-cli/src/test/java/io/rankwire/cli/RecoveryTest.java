package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.testing.Ports;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Jobs that outlive the failure of a rank or of a node. */
class RecoveryTest {
    private final int port = Ports.free();

    @TempDir
    Path folder;

    private Command node(int nodeRank, String flags, String script) {
        String layout = " --nnodes 2 --master-addr 127.0.0.1 --master-port " + port + " --node-rank " + nodeRank;
        return Sources.script(folder, flags + layout, script);
    }

    @Test
    void aFailedRankStartsAgainAloneWithTheSameEnvironmentUntilTheLimit() {
        Result result = Sources.script(folder, "-n 2 --max-replacements 2 --log-dir .", """
                        env | cksum
                        if [ $RANK = 0 ]; then await never; fi
                        mkdir first 2>/dev/null && kill -KILL $$
                        exit 5
                        """)
                .run()
                .assertExitCode(5);
        assertThat(result.linesOf(0)).hasSize(1);
        assertThat(result.linesOf(1)).hasSize(3).containsOnly(result.linesOf(1).getFirst());
        assertThat(result.err()).isEqualTo("""
                rankwire: rank 1 was killed by SIGKILL (exit code 137)
                rankwire: replacing rank 1 (1 of 2)
                rankwire: rank 1 failed with exit code 5
                rankwire: replacing rank 1 (2 of 2)
                rankwire: rank 1 failed with exit code 5
                """);
        assertThat(folder.resolve("rank-1.log")).content().hasLineCount(6);
    }

    @Test
    void survivorsShrinkWithoutARankThatThrew() {
        Result result =
                Subjects.launch("shrink", "-n", 3, "--max-losses", 1).run().assertSuccess();
        assertThat(result.out().lines()).containsExactlyInAnyOrder("[1] going on with 2", "[2] going on with 2");
        assertThat(result.err()).contains("out of tiles").endsWith("rankwire: going on without rank 0 (1 of 1)\n");
    }

    @Test
    void theOthersDoNotWaitForARankThatEndedBeforeItJoined() {
        Object[] words = Stream.concat(
                        Stream.of("run --max-losses 1 false : -n 2 -cp".split(" ")),
                        Stream.of(ClassPath.holding(Subjects.class), Subjects.class.getName(), "linger"))
                .toArray();
        Result result = Command.rankwire(words).run().assertExitCode(1);
        assertThat(result.err()).contains("going on without rank 0", "rank 0 has ended, and the launcher will not");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aFrozenRankDoesNotOutlastTheSurvivors() {
        Result result = Sources.script(folder, "-n 2 --max-losses 1", "[ $RANK = 0 ] || kill -STOP $$")
                .env("RANKWIRE_HEARTBEAT_TIMEOUT", "250ms")
                .run()
                .assertSuccess();
        assertThat(result.err()).contains("killed rank 1, as it has been stopped", "going on without rank 1");
    }

    @Test
    void onceARankHasFinishedAnotherGetsOneMoreTry() {
        Result result =
                Sources.script(folder, "-n 2 --max-replacements 100", """
                        if [ $RANK = 0 ]; then touch done; exit; fi
                        await done; sleep 0.1; exit 3
                        """).run().assertExitCode(3);
        assertThat(result.err()).contains("(1 of 100)").doesNotContain("(100 of 100)");
    }

    /** Rank 0 takes the only replacement and succeeds. So rank 1's failure restarts both, and its next ends the job. */
    @Test
    void nodesShareTheirCountsAndRestartTogether() {
        String script = """
                echo attempt $TORCHELASTIC_RESTART_COUNT
                if [ $RANK = 0 ]; then mkdir first 2>/dev/null && exit 3; touch done$TORCHELASTIC_RESTART_COUNT; exit; fi
                await done$TORCHELASTIC_RESTART_COUNT; sleep 0.2; exit 4
                """;
        String flags = "--max-replacements 1 --max-restarts 1";
        try (Running first = node(0, flags, script).start()) {
            Result second = node(1, flags, script).run().assertExitCode(4);
            assertThat(second.linesOf(1)).containsExactly("attempt 0", "attempt 1");
            assertThat(second.err()).contains("restarting all ranks (1 of 1)").doesNotContain("replacing");
            Result result = first.await().assertSuccess();
            assertThat(result.linesOf(0)).containsExactly("attempt 0", "attempt 0", "attempt 1");
            assertThat(result.err()).contains("on node 1, rank 1 failed with exit code 4\nrankwire: restarting all");
        }
    }

    @Test
    void aLauncherThatIsStartedAgainLearnsTheCount() {
        String script =
                "echo attempt $TORCHELASTIC_RESTART_COUNT; [ $RANK$TORCHELASTIC_RESTART_COUNT != 10 ] || await never";
        Command second = node(1, "--max-restarts 2", script).env("RANKWIRE_HEARTBEAT_TIMEOUT", "1s");
        try (Running first = node(0, "--max-restarts 2", script)
                .env("RANKWIRE_HEARTBEAT_TIMEOUT", "1s")
                .start()) {
            try (Running lost = second.start()) {
                lost.awaitOutput("attempt 0");
            }
            first.awaitOutput("the launcher of node 1 has not been heard for 1 s\n(.*\n)*rankwire: restarting");
            assertThat(second.run().assertSuccess().linesOf(1)).containsExactly("attempt 1");
            assertThat(first.await().assertSuccess().linesOf(0)).containsExactly("attempt 0", "attempt 1");
        }
    }
}
