package io.rankwire.internal.protocol;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.Rows;
import io.rankwire.internal.memory.SharedWords;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * One end's view of a copy between shared heaps. Both ends claim chunks, so it uses two cores when two are free, and the
 * receiver finishes it alone when the sender is busy. They agree through a slot in the sender's heap:
 *
 * <pre>
 *   0   source    the offset of the bytes in the sender's heap, or ABORTED, or COMMITTED
 *   8   claimed   chunks claimed from the front (high half) and from the back (low half)
 *   16  pushed    chunks that the sender has finished
 *   24  offered   the first value of source. Bytes that have moved from there are contiguous.
 *   32  the size and the stride of the source's {@link Rows}
 *   48  the same for the target, if the receiver has asked the sender to help
 * </pre>
 *
 * The sender never waits for the receiver to let go of its memory. It changes {@code source} first, and the receiver
 * reads that again after each chunk: if it has moved, the chunk is copied again, and if it is aborted, the receive fails.
 * Whoever first replaces the offset with ABORTED or COMMITTED decides the outcome for both.
 *
 * <p>The lower rank works from the front and the higher from the back, whoever sends, so data that goes back and forth
 * stays in the same core's cache.
 */
public final class CopySlot {
    public static final int BYTES = 64;

    /** How long a peer that may be frozen gets to finish a write to this rank's memory. */
    public static final long STRAGGLER_NANOS = 200_000_000;

    private static final long SOURCE = 0;
    private static final long CLAIMED = 8;
    private static final long PUSHED = 16;
    private static final long OFFERED = 24;
    private static final long SOURCE_ROWS = 32;
    private static final long TARGET_ROWS = 48;
    private static final long ABORTED = -1;
    private static final long COMMITTED = -2;

    private static final long MIN_CHUNK_BYTES = 16 << 10;
    private static final long MAX_CHUNK_BYTES = 256 << 10;
    private static final long CHUNKS_WANTED = 8;

    /** For a copy that is too long for the cache anyway. With AVX-512 the JDK copies this much without fetching the target's lines. */
    private static final long LONG_CHUNK_BYTES = 4 << 20;

    /** Where the receiver stands. */
    enum Progress {
        COPIED,
        /** The sender is still on a chunk. */
        WAITING,
        COMPLETE,
        ABORTED
    }

    private final MemorySegment slot;
    private final long bytes;
    private final long chunkBytes;
    private final long chunks;
    private final boolean fromFront;
    private long ownChunks;

    CopySlot(MemorySegment slot, long bytes, boolean fromFront) {
        this.slot = slot;
        this.bytes = bytes;
        long share = Long.highestOneBit(bytes / CHUNKS_WANTED);
        this.chunkBytes =
                share >= LONG_CHUNK_BYTES ? LONG_CHUNK_BYTES : Math.clamp(share, MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
        this.chunks = Math.ceilDiv(bytes, chunkBytes);
        this.fromFront = fromFront;
    }

    /** Returns a part of a peer's heap that the peer has named. */
    public static MemorySegment within(MemorySegment heap, long offset, long bytes) {
        return heap.asSlice(checkWithin(heap, offset, bytes), bytes);
    }

    /** Returns the offset of such a part. */
    public static long checkWithin(MemorySegment heap, long offset, long bytes) {
        if (offset < 0 || bytes > heap.byteSize() - offset) {
            throw new ProtocolViolation("an offset outside its shared memory");
        }
        return offset;
    }

    static void open(MemorySegment slot, long sourceOffset, Rows source) {
        SharedWords.set(slot, SOURCE, sourceOffset);
        SharedWords.set(slot, CLAIMED, 0);
        SharedWords.set(slot, PUSHED, 0);
        SharedWords.set(slot, OFFERED, sourceOffset);
        describe(slot, SOURCE_ROWS, source);
    }

    private static void describe(MemorySegment slot, long at, Rows rows) {
        SharedWords.set(slot, at, rows.rowBytes());
        SharedWords.set(slot, at + Long.BYTES, rows.stride());
    }

    static boolean hasContiguousSource(MemorySegment slot) {
        return SharedWords.get(slot, SOURCE_ROWS) == Rows.ENDLESS;
    }

    /** The receiver says how the target lies, before it asks the sender to help. */
    void describeTarget(Rows target) {
        describe(slot, TARGET_ROWS, target);
    }

    /** The sender finds the target in the receiver's heap. */
    Rows target(MemorySegment heap, long offset) {
        return checked(described(TARGET_ROWS, heap, offset));
    }

    private Rows sourceAt(MemorySegment heap, long offset) {
        return checked(
                offset == SharedWords.get(slot, OFFERED)
                        ? described(SOURCE_ROWS, heap, offset)
                        : Rows.contiguous(heap, offset));
    }

    private Rows described(long at, MemorySegment heap, long offset) {
        return new Rows(heap, offset, SharedWords.get(slot, at), SharedWords.get(slot, at + Long.BYTES));
    }

    private Rows checked(Rows peers) {
        if (!peers.holds(bytes)) {
            throw new ProtocolViolation("an offset outside its shared memory");
        }
        return peers;
    }

    /** Returns the offset of the bytes, or a negative number. It is ordered after all that was read from them. */
    static long source(MemorySegment slot) {
        VarHandle.acquireFence();
        return SharedWords.get(slot, SOURCE);
    }

    /** Takes the bytes back, and returns false if the receiver already has them all. */
    static boolean abort(MemorySegment slot) {
        return replaceSource(slot, ABORTED) != COMMITTED;
    }

    /** Points the receiver to an equal copy of the bytes. The old place may be overwritten once this returns. */
    static void moveSource(MemorySegment slot, long sourceOffset) {
        replaceSource(slot, sourceOffset);
    }

    /** Returns the word as it is afterwards. An outcome is never replaced. */
    private static long replaceSource(MemorySegment slot, long value) {
        while (true) {
            long source = SharedWords.get(slot, SOURCE);
            if (source < 0) {
                return source;
            }
            if (SharedWords.compareAndSet(slot, SOURCE, source, value)) {
                return value;
            }
        }
    }

    boolean hasLongChunks() {
        return chunkBytes == LONG_CHUNK_BYTES;
    }

    boolean isWorthSharing() {
        return chunks > 1;
    }

    /** The sender copies a chunk. Returns false if none was left. */
    @NotInlined
    boolean push(Rows source, Rows target) {
        long at = claim();
        if (at < 0) {
            return false;
        }
        copyChunk(source, target, at);
        SharedWords.set(slot, PUSHED, ownChunks);
        return true;
    }

    /** The receiver copies a chunk, or else tries to finish. */
    @NotInlined
    Progress pull(MemorySegment senderHeap, Rows target) {
        long source = SharedWords.get(slot, SOURCE);
        long at = source < 0 ? -1 : claim();
        if (at < 0) {
            if (source >= 0 && ownChunks + SharedWords.get(slot, PUSHED) < chunks) {
                return Progress.WAITING;
            }
            return replaceSource(slot, COMMITTED) == COMMITTED ? Progress.COMPLETE : Progress.ABORTED;
        }
        while (source >= 0) {
            copyChunk(sourceAt(senderHeap, source), target, at);
            long now = source(slot);
            if (now == source) {
                return Progress.COPIED;
            }
            source = now;
        }
        return Progress.ABORTED;
    }

    private void copyChunk(Rows source, Rows target, long at) {
        source.copyTo(target, at, Math.min(chunkBytes, bytes - at));
    }

    /** Returns the offset of a chunk that is now this end's to copy, or -1. */
    @NotInlined
    private long claim() {
        while (true) {
            long claimed = SharedWords.get(slot, CLAIMED);
            if (count(claimed) >= chunks) {
                return -1;
            }
            if (SharedWords.compareAndSet(slot, CLAIMED, claimed, claimed + (fromFront ? 1L << 32 : 1))) {
                ownChunks++;
                return chunkBytes * (fromFront ? claimed >>> 32 : chunks - 1 - (claimed & 0xFFFF_FFFFL));
            }
        }
    }

    private static long count(long claimed) {
        return (claimed >>> 32) + (claimed & 0xFFFF_FFFFL);
    }

    /** The receiver lets no further chunk start, and returns how many were started. */
    long halt() {
        return count(SharedWords.getAndSet(slot, CLAIMED, chunks));
    }

    /** Returns whether the sender has finished the chunks that it started before {@link #halt}. */
    boolean areFinished(long startedChunks) {
        return ownChunks + SharedWords.get(slot, PUSHED) >= startedChunks;
    }
}
