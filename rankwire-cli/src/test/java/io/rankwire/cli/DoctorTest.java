package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class DoctorTest {
    @Test
    void findsSharedMemoryOnLinux() {
        assertThat(rankwire("doctor").run().assertSuccess().out().lines().map(line -> line.replaceAll(" +", " ")))
                .anyMatch(line -> line.startsWith("ok native access"))
                .anyMatch(line -> line.startsWith("ok memfd"))
                .anyMatch(line -> line.startsWith("ok peer memory"))
                .anyMatch(line -> line.startsWith("ok IPv4 loopback"))
                .anyMatch(line -> line.startsWith("ok Vector API"))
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
    void failsWhenNoRankCouldStart() {
        assertThat(rankwire("doctor", "-J-XX:+NoSuchFlag")
                        .run()
                        .assertExitCode(1)
                        .out())
                .containsPattern("broken +java .*NoSuchFlag")
                .contains("Rankwire cannot run here.");
    }
}
