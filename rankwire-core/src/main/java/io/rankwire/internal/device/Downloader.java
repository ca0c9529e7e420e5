package io.rankwire.internal.device;

import io.rankwire.internal.os.MissingPages;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** Reads a range of a GPU's memory from front to back, with the next few chunks on their way. For one thread at a time. */
public final class Downloader implements AutoCloseable {
    private final Place source;
    private final long bytes;
    private final ArrayDeque<Chunk> chunks = new ArrayDeque<>(Chunk.PER_STREAM);
    private long requested;
    private long consumed;

    public Downloader(Place source, long bytes) {
        this.source = source;
        this.bytes = bytes;
    }

    /** Copies a range to the host, and returns when that has finished. */
    public static void copy(Place source, MemorySegment target, long targetOffset, long bytes) {
        try (Downloader in = new Downloader(source, bytes)) {
            while (in.consumed < bytes) {
                in.request().await();
                MemorySegment next = in.rest();
                MemorySegment.copy(next, 0, target, targetOffset + in.consumed, next.byteSize());
                MissingPages.report();
                in.consume(next.byteSize());
            }
        }
    }

    /** Returns the next bytes, of which there must be some, or null if they have not come yet. */
    public @Nullable MemorySegment peek() {
        return request().isIdle() ? rest() : null;
    }

    private Chunk request() {
        while (requested < bytes && chunks.size() < Chunk.PER_STREAM) {
            int length = (int) Math.min(Chunk.BYTES, bytes - requested);
            chunks.addLast(source.memory().gpu().chunk());
            chunks.getLast().download(source.memory(), source.offset() + requested, length);
            requested += length;
        }
        return chunks.getFirst();
    }

    private MemorySegment rest() {
        long from = consumed % Chunk.BYTES;
        return chunks.getFirst().memory().asSlice(from, Math.min(Chunk.BYTES - from, bytes - consumed));
    }

    /** Drops the first bytes of what {@link #peek} returned. */
    public void consume(long length) {
        consumed += length;
        if (length > 0 && consumed % Chunk.BYTES == 0) {
            chunks.removeFirst().release();
        }
    }

    /** Returns once the GPU reads the range no more. */
    @Override
    public void close() {
        chunks.forEach(Chunk::release);
        chunks.clear();
    }
}
