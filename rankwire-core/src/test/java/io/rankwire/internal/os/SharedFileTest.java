package io.rankwire.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class SharedFileTest {
    private static final long GRAIN = 64 << 10;
    private static final long BYTES = 5 * HugePages.BYTES + GRAIN;

    private static long mappingsOf(SharedFile file) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains(file.address().name()))
                .count();
    }

    @Test
    void aLargeFileIsMappedOnceAndAlignedForHugePages() throws IOException {
        SharedFile file = SharedFile.create("test", BYTES);
        try (file;
                SharedFile peers = SharedFile.open(file.address())) {
            assertThat(file.memory().address() % HugePages.BYTES).isZero();
            assertThat(peers.memory().address() % HugePages.BYTES).isZero();
            assertThat(mappingsOf(file)).isEqualTo(2);
        }
        assertThat(mappingsOf(file)).isZero();
    }

    private static boolean hasHugePages(SharedFile file) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/smaps")).stream()
                .dropWhile(line -> !line.contains(file.address().name()))
                .takeWhile(line -> !line.startsWith("VmFlags"))
                .anyMatch(line -> line.matches("ShmemPmdMapped: +[1-9].*"));
    }

    /** The kernel may be too old, or its memory too fragmented, so a request of the test's own must succeed first. */
    @Test
    void aLargeRangeGetsHugePagesWhereTheKernelHasThem() throws IOException {
        try (SharedFile control = SharedFile.create("test", BYTES)) {
            control.memory().fill((byte) 1);
            int collapse = 25;
            Libc.callInt("madvise", control.memory().address(), BYTES, collapse);
        } catch (Libc.Failure refused) {
            abort(refused.getMessage());
        }
        try (SharedFile file = SharedFile.create("test", BYTES)) {
            file.commit(0, BYTES);
            assertThat(hasHugePages(file)).isEqualTo(HugePages.ARE_ALLOWED);
        }
    }

    @Test
    void aRangeWithHugePagesStartsAsZerosEachTimeAndLeavesItsNeighboursAlone() throws IOException {
        try (SharedFile file = SharedFile.create("test", BYTES);
                SharedFile peers = SharedFile.open(file.address())) {
            long length = BYTES - 2 * GRAIN;
            MemorySegment zeros = MemorySegment.ofArray(new byte[(int) length]);
            file.memory().set(JAVA_BYTE, GRAIN - 1, (byte) 1);
            file.memory().set(JAVA_BYTE, GRAIN + length, (byte) 2);
            for (int use = 0; use < 2; use++) {
                file.commit(GRAIN, length);
                assertThat(peers.memory().asSlice(GRAIN, length).mismatch(zeros))
                        .isEqualTo(-1);
                file.memory().asSlice(GRAIN, length).fill((byte) 7);
                assertThat(peers.memory().get(JAVA_BYTE, BYTES / 2)).isEqualTo((byte) 7);
                file.discard(GRAIN, length);
            }
            assertThat(peers.memory().get(JAVA_BYTE, GRAIN - 1)).isEqualTo((byte) 1);
            assertThat(peers.memory().get(JAVA_BYTE, GRAIN + length)).isEqualTo((byte) 2);
        }
    }
}
