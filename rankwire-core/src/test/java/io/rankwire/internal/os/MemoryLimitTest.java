package io.rankwire.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryLimitTest {
    @TempDir
    Path root;

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text + "\n");
    }

    @Test
    void theTightestAncestorCountsAndItsPageCacheIsRoom() throws IOException {
        write("proc/self/cgroup", "0::/job/step/task");
        write("sys/fs/cgroup/job/step/task/memory.max", "max");
        write("sys/fs/cgroup/job/step/memory.max", "5000");
        write("sys/fs/cgroup/job/memory.max", "1000");
        write("sys/fs/cgroup/job/memory.current", "900");
        write(
                "sys/fs/cgroup/job/memory.stat",
                "shmem 500\ninactive_file 30\nactive_file 15\nslab_reclaimable 5\nslab_unreclaimable 9");
        MemoryLimit limit = MemoryLimit.find(root).orElseThrow();
        assertThat(limit.bytes()).isEqualTo(1000);
        assertThat(limit.hasRoomFor(150)).isTrue();
        assertThat(limit.hasRoomFor(151)).isFalse();
    }

    @Test
    void versionOneIsFoundWhereTheContainerSeesOnlyItsOwnCgroup() throws IOException {
        write("proc/self/cgroup", "5:cpu:/docker/abc\n4:memory:/docker/abc\n0::/");
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000");
        write("sys/fs/cgroup/memory/memory.usage_in_bytes", "600");
        write("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 100");
        MemoryLimit limit = MemoryLimit.find(root).orElseThrow();
        assertThat(limit.hasRoomFor(500)).isTrue();
        assertThat(limit.hasRoomFor(501)).isFalse();
    }

    @Test
    void theLargestNumberAndNoFilesBothMeanNoLimit() throws IOException {
        assertThat(MemoryLimit.find(root)).isEmpty();
        write("proc/self/cgroup", "4:memory:/");
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
        assertThat(MemoryLimit.find(root)).isEmpty();
    }

    @Test
    void theMachineHasRoomForWhatItsKernelExpectsToFind() throws IOException {
        assertThat(MemoryLimit.machineHasRoomFor(root, 1L << 50)).isTrue();
        write("proc/meminfo", "MemFree:  1 kB\nMemAvailable:    2048 kB");
        assertThat(MemoryLimit.machineHasRoomFor(root, 2 << 20)).isTrue();
        assertThat(MemoryLimit.machineHasRoomFor(root, 3 << 20)).isFalse();
    }
}
