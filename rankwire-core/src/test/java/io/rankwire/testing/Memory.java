package io.rankwire.testing;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.rankwire.DType;
import io.rankwire.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** The kinds of memory that a tensor can live in. */
public enum Memory {
    LIBRARY,
    HEAP,
    DIRECT,
    MAPPED,
    /** Only for blocking calls, on the thread that allocated it. */
    CONFINED;

    /** A tensor, and whatever must be closed to free it. */
    public record Allocation(Tensor tensor, Arena arena) implements AutoCloseable {
        @Override
        public void close() {
            tensor.close();
            if (arena != null) {
                arena.close();
            }
        }
    }

    /** Allocates a one-dimensional {@link DType#INT8} tensor of zeros. */
    @SuppressWarnings("MustBeClosedChecker") // The allocation closes the arena.
    public Allocation allocate(int bytes) {
        return switch (this) {
            case LIBRARY -> new Allocation(Tensor.zeros(DType.INT8, bytes), null);
            case HEAP -> new Allocation(Tensor.wrap(new byte[bytes]), null);
            case DIRECT -> new Allocation(Tensor.wrap(ByteBuffer.allocateDirect(bytes), DType.INT8, bytes), null);
            case MAPPED -> {
                Arena arena = Arena.ofShared();
                yield new Allocation(Tensor.wrap(mapFile(bytes, arena), DType.INT8, bytes), arena);
            }
            case CONFINED -> {
                Arena arena = Arena.ofConfined();
                yield new Allocation(Tensor.wrap(arena.allocate(bytes), DType.INT8, bytes), arena);
            }
        };
    }

    private static MemorySegment mapFile(int bytes, Arena arena) {
        try (FileChannel file = FileChannel.open(Scratch.newFile(), READ, WRITE, DELETE_ON_CLOSE)) {
            return file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
