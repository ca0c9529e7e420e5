package io.rankwire.internal.transport;

import static io.rankwire.internal.transport.RingCopy.BUSY_BYTES;
import static io.rankwire.internal.transport.RingCopy.MIN_STREAMED_BYTES;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.internal.os.StreamingCopy;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The copy that passes the cache, on processors of any make. */
@EnabledOnOs(value = OS.LINUX, architectures = "amd64")
class RingCopyTest {
    private static final int ROOM = 80 << 10;

    private final MemorySegment ring = Arena.ofAuto().allocate(ROOM, Ring.LINE_BYTES);
    private final MemorySegment array = MemorySegment.ofArray(new byte[ROOM]);
    private int questions;
    private final RingCopy copy = new RingCopy(() -> ++questions > 0);

    @BeforeEach
    void makeItBusy() {
        assertThat(StreamingCopy.isAvailable()).isTrue();
        for (int bytes = 0; bytes < BUSY_BYTES; bytes += ROOM) {
            assertThat(questions).isZero();
            copy.copy(array, 0, ring, 0, ROOM);
        }
        assertThat(questions).isOne();
    }

    @Test
    void everyKindOfMemoryArrivesAndTouchesNoNeighbour() {
        Random random = new Random(1);
        byte[] noise = new byte[ROOM];
        random.nextBytes(noise);
        MemorySegment bytes = MemorySegment.ofArray(noise);
        List<MemorySegment> sources = List.of(
                bytes.asSlice(3).asReadOnly(),
                MemorySegment.ofArray(new double[ROOM / Double.BYTES]).copyFrom(bytes),
                Arena.ofAuto().allocate(ROOM).copyFrom(bytes));
        for (int round = 0; round < 600; round++) {
            MemorySegment source = sources.get(round % sources.size());
            int length = random.nextInt(MIN_STREAMED_BYTES - 20, round < 300 ? MIN_STREAMED_BYTES + 70 : 65 << 10);
            int from = random.nextInt(1000);
            int to = Ring.LINE_BYTES * random.nextInt(100);
            MemorySegment.copy(source, from, array.fill((byte) 7), to, length);
            copy.copy(source, from, ring.fill((byte) 7), to, length);
            assertThat(ring.mismatch(array)).as("round %d", round).isEqualTo(-1);
        }
        assertThat(questions).isOne();
    }

    @Test
    void aFullHeapLeavesTheOrdinaryCopy() {
        RingCopy starved = new RingCopy(() -> {
            questions++;
            throw new OutOfMemoryError();
        });
        for (int piece = 0; piece < 2 * BUSY_BYTES / ROOM; piece++) {
            starved.copy(array.fill((byte) piece), 0, ring, 0, ROOM);
            assertThat(ring.mismatch(array)).isEqualTo(-1);
        }
        assertThat(questions).isEqualTo(2);
    }

    @Test
    void memoryThatHasVanishedThrows(@TempDir Path folder) throws IOException {
        MemorySegment mapped;
        try (Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(folder.resolve("mapped"), CREATE, READ, WRITE)) {
            mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, ROOM, arena);
            file.truncate(ROOM / 2);
            assertThatThrownBy(() -> copy.copy(mapped, 0, ring, 0, ROOM)).isInstanceOf(InternalError.class);
        }
        assertThatThrownBy(() -> copy.copy(mapped, 0, ring, 0, ROOM)).isInstanceOf(IllegalStateException.class);
    }

    @Test
    void whatWouldFaultIsRefused() {
        array.fill((byte) 1);
        int length = MIN_STREAMED_BYTES;
        for (long offset : new long[] {-Ring.LINE_BYTES, ROOM - length + Ring.LINE_BYTES}) {
            assertThatThrownBy(() -> copy.copy(array, offset, ring, 0, length))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            assertThatThrownBy(() -> copy.copy(array, 0, ring, offset, length))
                    .isInstanceOf(IndexOutOfBoundsException.class);
        }
        assertThatThrownBy(() -> copy.copy(array, 0, ring, 8, length)).hasMessageContaining("cannot stream");
        assertThatThrownBy(() -> copy.copy(array, 0, ring.asReadOnly(), 0, length))
                .hasMessageContaining("cannot stream");
        assertThat(ring.toArray(JAVA_BYTE)).containsOnly(0);
    }
}
