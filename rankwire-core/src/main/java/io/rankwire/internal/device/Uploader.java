package io.rankwire.internal.device;

import io.rankwire.internal.os.MissingPages;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;

/** Writes a range of a GPU's memory from front to back, a chunk at a time. For one thread at a time. */
public final class Uploader implements AutoCloseable {
    private final Place target;
    private final long bytes;

    /** Those being copied, and last the one being filled if {@link #filling}. */
    private final ArrayDeque<Chunk> chunks = new ArrayDeque<>(Chunk.PER_STREAM);

    private boolean filling;
    private long written;

    public Uploader(Place target, long bytes) {
        this.target = target;
        this.bytes = bytes;
    }

    /** Copies a range from the host, and returns when that has finished. */
    public static void copy(MemorySegment source, long sourceOffset, Place target, long bytes) {
        try (Uploader out = new Uploader(target, bytes)) {
            out.write(source, sourceOffset, bytes);
            out.chunks.forEach(Chunk::await);
        }
    }

    public long written() {
        return written;
    }

    /** Returns whether {@link #room} need not wait. */
    public boolean hasRoom() {
        return filling || chunks.size() < Chunk.PER_STREAM || chunks.getFirst().isIdle();
    }

    /** Returns memory for up to the wanted number of next bytes. If the GPU has fallen behind, it waits for one chunk. */
    public MemorySegment room(long wanted) {
        if (!filling) {
            if (chunks.size() == Chunk.PER_STREAM) {
                chunks.getFirst().await();
                chunks.addLast(chunks.removeFirst());
            } else {
                chunks.addLast(target.memory().gpu().chunk());
            }
            filling = true;
        }
        long from = written % Chunk.BYTES;
        return chunks.getLast().memory().asSlice(from, Math.min(wanted, Chunk.BYTES - from));
    }

    /** Reports bytes, at least one, that were put at the start of the last {@link #room}. */
    public void filled(long length) {
        long chunkStart = written - written % Chunk.BYTES;
        written += length;
        if (written == bytes || written - chunkStart == Chunk.BYTES) {
            filling = false;
            chunks.getLast().upload(target.memory(), target.offset() + chunkStart, (int) (written - chunkStart));
        }
    }

    public void write(MemorySegment source, long offset, long length) {
        for (long done = 0; done < length; ) {
            MemorySegment room = room(length - done);
            MemorySegment.copy(source, offset + done, room, 0, room.byteSize());
            MissingPages.report();
            filled(room.byteSize());
            done += room.byteSize();
        }
    }

    /** Returns whether every chunk that was filled is on the GPU. They arrive in order. */
    public boolean hasLanded() {
        return chunks.isEmpty() || chunks.getLast().isIdle();
    }

    /** Returns once the GPU writes the range no more. */
    @Override
    public void close() {
        chunks.forEach(Chunk::release);
        chunks.clear();
    }
}
