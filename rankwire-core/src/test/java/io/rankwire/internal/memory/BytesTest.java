package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BytesTest {
    private static final int ROOM = 100;

    private final MemorySegment memory = Arena.global().allocate(ROOM);
    private int copies;

    @Test
    void everyShortLengthIsCopiedExactlyEvenOverItself() {

        SplittableRandom random = new SplittableRandom(1);
        byte[] expected = new byte[ROOM];
        for (int trial = 0; trial < 2000; trial++) {
            int bytes = trial % 41;
            int from = random.nextInt(ROOM - bytes + 1);
            int to = random.nextInt(ROOM - bytes + 1);
            random.nextBytes(expected);
            memory.copyFrom(MemorySegment.ofArray(expected));

            Bytes.copy(memory, from, memory, to, bytes);

            System.arraycopy(expected, from, expected, to, bytes);
            assertThat(memory.toArray(JAVA_BYTE))
                    .as("%d bytes from %d to %d", bytes, from, to)
                    .isEqualTo(expected);
        }
    }

    /** The rounds grow, so that the file is cut short under the interpreter and under each compiler. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @SuppressWarnings("restricted")
    void aCopyFromAFileThatWasCutShortThrowsBeforeItsCallerGoesOn(boolean byAddress, @TempDir Path folder)
            throws IOException {
        try (Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(folder.resolve("mapped"), CREATE, READ, WRITE)) {
            MemorySegment whole = file.map(FileChannel.MapMode.READ_WRITE, 0, ROOM, arena);
            MemorySegment mapped =
                    byAddress ? MemorySegment.ofAddress(whole.address()).reinterpret(ROOM) : whole;
            for (int round = 0; round < 200; round++) {
                file.write(ByteBuffer.allocate(ROOM), 0);
                for (int i = 0; i < 1000 * round; i++) {
                    copyAndCount(mapped);
                }
                file.truncate(0);
                copies = 0;
                assertThatThrownBy(() -> copyAndCount(mapped)).isInstanceOf(InternalError.class);
                assertThat(copies).as("copies in round %d", round).isZero();
            }
        }
    }

    /** Compiled code has a loop of its own for copies of some mebibytes. */
    @Test
    void aLongCopyIntoAFileThatWasCutShortThrows(@TempDir Path folder) throws IOException {
        long bytes = 4 << 20;
        try (Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(folder.resolve("mapped"), CREATE, READ, WRITE)) {
            MemorySegment source = arena.allocate(bytes);
            MemorySegment mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
            file.truncate(bytes / 2);
            for (int round = 0; round < 20; round++) {
                for (int i = 0; i < 100_000; i++) {
                    Bytes.copy(source, 0, mapped, 0, ROOM);
                }
                assertThatThrownBy(() -> Bytes.copy(source, 0, mapped, 0, bytes))
                        .isInstanceOf(InternalError.class);
            }
        }
    }

    private void copyAndCount(MemorySegment from) {
        Bytes.copy(from, 0, memory, 0, ROOM);
        copies++;
    }

    @Test
    void nothingIsTouchedThatASegmentForbids() {
        MemorySegment part = memory.asSlice(16, 16);
        MemorySegment closed;
        try (Arena arena = Arena.ofShared()) {
            closed = arena.allocate(16);
        }
        for (long offset : new long[] {-1, 9, Long.MAX_VALUE}) {
            assertThatThrownBy(() -> Bytes.copy(part, offset, memory, 0, 8))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            assertThatThrownBy(() -> Bytes.copy(memory, 0, part, offset, 8))
                    .isInstanceOf(IndexOutOfBoundsException.class);
        }
        assertThatThrownBy(() -> Bytes.copy(part, 0, memory, 0, -1)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> Bytes.copy(memory, 0, part.asReadOnly(), 0, 8))
                .isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> Bytes.copy(closed, 0, memory, 0, 8)).isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> Bytes.copy(memory, 0, closed, 0, 8)).isInstanceOf(IllegalStateException.class);
    }
}
