package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.launch.process.Processes;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that are scripts, whose programs may outlive them. */
@EnabledOnOs(OS.LINUX)
class ChildrenTest {
    private static final Duration SOON = Duration.ofSeconds(5);

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aChildThatKeepsPrintingDoesNotHoldTheLauncher(int descriptor) {
        String script = "(while echo child >&" + descriptor + "; do sleep 0.1; done) & echo last; echo last >&2";
        Result result = Sources.script(folder, "-n 1", script).run().assertSuccess();
        assertThat(result.out()).contains("last");
        assertThat(result.err()).contains("last");
    }

    @Test
    void aProgramHasItsTimeForACheckpointAlthoughTheSignalEndsItsScriptFirst() {
        String script = """
                (trap 'trap "" TERM; sleep 1.6; echo saved; exit' TERM; echo ready $$; await never) 2>/dev/null &
                wait
                """;
        try (Running job = Sources.script(folder, "-n 1", script).start()) {
            long rank = Long.parseLong(job.awaitOutput("ready (\\d+)\n").group(1));
            Running.signal("STOP", job.handle().pid());
            ProcessHandle.of(rank).orElseThrow().destroy();
            job.handle().destroy();
            Running.signal("CONT", job.handle().pid());
            Result result = job.await().assertExitCode(143);
            assertThat(result.linesOf(0)).endsWith("saved");
            assertThat(result.err()).endsWith("interrupted, as the launcher got SIGTERM; all ranks have ended\n");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"-n 1", "-n 1 --max-replacements 1"})
    void theChildrenOfAFailedRankAreEnded(String flags) {
        String script = "[ -e failing ] && exit; (echo ready; await never) & await failing; exit 3";
        try (Running job = Sources.script(folder, flags, script).start()) {
            job.awaitOutput("ready");
            Sources.file(folder, "failing", "");
            job.assertAllEndWithin(SOON);
        }
    }

    @Test
    void aLauncherThatIsKilledTakesTheChildrenWithItThoughTheirRankHasEnded() {
        try (Running job = Sources.script(folder, "-n 1", "(trap '' TERM; echo ready $$; await never) & wait")
                .start()) {
            ProcessHandle rank = ProcessHandle.of(
                            Long.parseLong(job.awaitOutput("ready (\\d+)\n").group(1)))
                    .orElseThrow();
            job.handle().destroy();
            rank.onExit().join();
            job.handle().destroyForcibly();
            job.assertAllEndWithin(SOON);
        }
    }

    @Test
    void aDaemonIsSpared() {
        String script = "setsid sh -c 'echo $$; touch up; exec sleep 20 >/dev/null 2>&1' & await up; exit 3";
        try (Running job = Sources.script(folder, "-n 1", script).start()) {
            ProcessHandle daemon = ProcessHandle.of(
                            Long.parseLong(job.awaitOutput("] (\\d+)\n").group(1)))
                    .orElseThrow();
            job.await().assertExitCode(3);
            boolean lived = !Processes.hasEnded(daemon);
            daemon.destroyForcibly();
            assertThat(lived).isTrue();
        }
    }
}
