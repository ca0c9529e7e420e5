package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorTest {
    @Test
    void findsSharedMemoryOnLinux() {
        assertThat(rankwire("doctor").run().assertSuccess().out().lines().map(line -> line.replaceAll(" +", " ")))
                .anyMatch(line -> line.startsWith("ok native access"))
                .anyMatch(line -> line.startsWith("ok memfd"))
                .anyMatch(line -> line.startsWith("ok peer memory"))
                .anyMatch(line -> line.startsWith("ok IPv4 loopback"))
                .anyMatch(line -> line.startsWith("ok explicit GC"))
                .anyMatch(line -> line.startsWith("ok messages"));
    }

    @Test
    void namesEachLimitWithItsRemedyAndStillSucceeds() {
        String out = rankwire(
                        "doctor",
                        "-J-Dos.arch=other",
                        "-J-XX:+DisableExplicitGC",
                        "-J-XX:ActiveProcessorCount=1",
                        "-J-Djava.net.preferIPv4Stack=true")
                .run()
                .assertSuccess()
                .out();

        assertThat(out)
                .containsPattern("limited +native access .*\n +Without it ranks use TCP")
                .containsPattern("limited +memfd ")
                .containsPattern("limited +peer memory ")
                .containsPattern("limited +IPv6 loopback .*\n.*preferIPv4Stack")
                .containsPattern("limited +cores +1")
                .containsPattern("limited +explicit GC .*\n.*ExplicitGCInvokesConcurrent")
                .contains("Rankwire runs here, with the limits above.");
    }

    @Test
    void aMachineWithoutAGpuIsToldWhatItLacks() {
        assertThat(rankwire("doctor")
                        .env("CUDA_VISIBLE_DEVICES", "")
                        .run()
                        .assertSuccess()
                        .out())
                .containsPattern("absent +CUDA .*\n.*libcuda.so.1.*(LD_LIBRARY_PATH|CUDA_VISIBLE_DEVICES)")
                .containsPattern("ok +NCCL +2|absent +NCCL .*\n.*libnccl.so.2.*LD_LIBRARY_PATH");
    }

    @Test
    void checksTheTokenFileAndMakesNone(@TempDir Path home) throws IOException {
        Path file = home.resolve(".rankwire/token");
        assertThat(rankwire("doctor").env("HOME", home).run().assertSuccess().out())
                .contains("will make " + file);
        Files.createDirectory(file.getParent());
        Files.setPosixFilePermissions(Files.writeString(file, "known"), PosixFilePermissions.fromString("rw-r--r--"));
        assertThat(rankwire("doctor").env("HOME", home).run().assertExitCode(1).out())
                .containsPattern("broken +token .*chmod 600");
    }

    @Test
    void failsWhenNoRankCouldStart() {
        assertThat(rankwire("doctor", "-J-XX:+NoSuchFlag")
                        .run()
                        .assertExitCode(1)
                        .out())
                .containsPattern("broken +java .*NoSuchFlag")
                .contains("Rankwire cannot run here.");
    }
}
