package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.testing.Ports;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Jobs that a scheduler or a user signals. */
class SignalTest {
    @TempDir
    Path folder;

    @Test
    void whenOneNodeIsPreemptedTheHooksOfAllAgreeOnACheckpoint() {
        Command node = Subjects.launch(
                "checkpoint", "--nnodes", 2, "--rdzv-endpoint", "127.0.0.1:" + Ports.free(), "--max-restarts", 1);
        try (Running first = node.start();
                Running second = node.start()) {
            first.awaitOutput("ready");
            second.awaitOutput("ready");
            first.handle().destroy();
            for (Running launcher : new Running[] {first, second}) {
                Result result = launcher.await().assertExitCode(143);
                assertThat(result.out()).endsWith("] checkpoint of 2\n");
                assertThat(result.err())
                        .contains("got SIGTERM; the ranks have 30 s")
                        .doesNotContain("kill", "restart");
            }
        }
    }

    /** Rank 0's script ends of the signal, and the program under it goes on. Rank 1 ignores the signal. */
    @Test
    void aWarningIsPassedOnAndASuspensionDoesNotShortenTheTimeout() throws InterruptedException {
        String script = """
                trap 'echo warned' USR1
                if [ $RANK = 1 ]; then trap '' TERM; echo ready; await never; fi
                (trap 'await resumed; echo saving; sleep 0.1; echo saved; exit' TERM; echo ready; await never) 2>/dev/null &
                while :; do wait; done
                """;
        try (Running job =
                Sources.script(folder, "-n 2 --shutdown-timeout 1.5", script).start()) {
            job.awaitOutput("ready(\n.*)*ready");
            Running.signal("USR1", job.handle().pid());
            job.awaitOutput("warned(\n.*)*warned");
            job.handle().destroy();
            job.awaitOutput("the ranks have 1.5 s");
            Running.signal("STOP", job.handle().pid());
            Thread.sleep(1600);
            Running.signal("CONT", job.handle().pid());
            Sources.file(folder, "resumed", "");
            Result result = job.await().assertExitCode(143);
            assertThat(result.linesOf(0)).containsExactly("ready", "warned", "saving", "saved");
            assertThat(result.err())
                    .contains("had to kill rank 1, still running 1.5 s after SIGTERM; --shutdown-timeout");
            job.assertAllEndWithin(Duration.ofSeconds(1));
        }
    }

    @Test
    void aListedSignalEndsTheJob() {
        String script = "trap 'echo saved; exit' USR1; echo ready; await never";
        try (Running job = Sources.script(folder, "--signals-to-handle SIGTERM,SIGQUIT,usr1", script)
                .start()) {
            job.awaitOutput("ready");
            Running.signal("USR1", job.handle().pid());
            Result result = job.await();
            assertThat(result.linesOf(0)).containsExactly("ready", "saved");
            assertThat(result.err()).endsWith("interrupted, as the launcher got SIGUSR1; all ranks have ended\n");
        }
    }

    /** A terminal signals the whole process group. A build in the background would pass SIGINT on as ignored. */
    @Test
    @EnabledOnOs(OS.LINUX)
    void ctrlCReachesEachRankOnceAndASecondEndsTheJob() {
        Checkout.library();
        Object[] words = Stream.concat(
                        Stream.of("env", "--default-signal=INT", Command.CHECKOUT.resolve("rankwire")),
                        Sources.words("--max-replacements 1", """
                                trap 'echo interrupted' INT
                                echo ready; await asked; echo answered; await never
                                """).stream())
                .toArray();
        try (Running job = Command.of("setsid", words).in(folder).start()) {
            job.awaitOutput("ready");
            Running.signal("INT", -job.handle().pid());
            job.awaitOutput("Ctrl-C again kills them");
            Sources.file(folder, "asked", "");
            job.awaitOutput("answered");
            Running.signal("INT", job.handle().pid());
            job.assertAllEndWithin(Duration.ofSeconds(5));
            Result result = job.await().assertExitCode(130);
            assertThat(result.linesOf(0)).containsExactly("ready", "interrupted", "answered");
            assertThat(result.err()).contains("had to kill rank 0, still running at the second interrupt");
        }
    }
}
