package io.rankwire.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Squeezed;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank under a memory limit. It sees the files of a cgroup, in a mount namespace of its own, and no real one is made. */
@EnabledOnOs(OS.LINUX)
class ContainerTest {
    private static final int LIMIT_MIB = 400;
    private static final String USAGE = "/sys/fs/cgroup/memory.current";
    private static final String SET_UP = "mount -t tmpfs none /sys/fs/cgroup && grep -q ^0:: /proc/self/cgroup && echo "
            + (LIMIT_MIB << 20) + " >/sys/fs/cgroup/memory.max && echo 0 >" + USAGE + " && exec \"$@\"";

    private static List<Object> contained(List<Object> words) {
        return Stream.concat(Stream.of("unshare", "--mount", "sh", "-c", SET_UP, "sh"), words.stream())
                .toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void garbageIsCollectedInTimeAndAShortageLosesNoMessage(String transport) {
        try (Job job = Job.tcp(2).env("RANKWIRE_TRANSPORT", transport)) {
            assumeTrue(
                    job.command(0, contained(List.of("true"))).run().exitCode() == 0, "cannot make a mount namespace");
            Running sender = job.start(0, Squeezed.class, USAGE);
            Running receiver = job.start(job.command(1, contained(RankJvm.command(Squeezed.class, USAGE))));

            assertThat(Long.parseLong(
                                    receiver.awaitOutput("^VmHWM:\\s+(\\d+) kB").group(1))
                            >> 10)
                    .isLessThan(LIMIT_MIB);
            assertThat(Long.parseLong(receiver.awaitOutput("^RssShmem:\\s+(\\d+) kB")
                                    .group(1))
                            >> 10)
                    .as("MiB that stay of closed and collected tensors")
                    .isLessThan(16);
            assertThat(receiver.await().assertSuccess().out())
                    .contains("the container's memory limit of 400 MiB", "received all");
            sender.await().assertSuccess();
        }
    }
}
