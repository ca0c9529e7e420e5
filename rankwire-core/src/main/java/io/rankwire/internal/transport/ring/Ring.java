package io.rankwire.internal.transport.ring;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The layout of a queue of frames from one writer to one reader, in memory that both can reach and that starts as zeros.
 *
 * <pre>
 *   0     cells read, data bytes read    stored by the reader; the writer loads them only when the ring looks full
 *   128   sleep                          stored by the reader before it sleeps; cleared by the writer that wakes it
 *   256   cells, a cache line each:      stamp:4 length:4 head:8 context:8 value:8 payload:32
 *   ...   data                           payloads over 32 bytes, in order, each whole and aligned to a line
 * </pre>
 *
 * The stamp is the cell's serial number, and the low half of a word whose high half is the length. The writer stores that
 * word last, after a release fence; the reader follows its load with an acquire fence. So a small message costs one cache
 * line and no shared counter. The top bit of the length marks bulk bytes.
 *
 * @param dataBytes a power of two
 */
public record Ring(int dataBytes) {

    static final int CELLS_READ = 0;
    static final int DATA_READ = 8;
    static final int SLEEP = 128;
    static final int FIRST_CELL = 256;

    static final int AWAKE = 0;
    static final int ASLEEP = 1;
    static final int ASLEEP_UNTIL_ROOM = 2;

    static final int LINE_BYTES = 64;
    static final int HEAD = 8;
    static final int CONTEXT = 16;
    static final int VALUE = 24;
    static final int INLINE = 32;
    static final int INLINE_BYTES = 32;
    static final int BULK = 1 << 31;

    private static final int ALL_RINGS_BYTES = 4 << 20;
    private static final int MIN_DATA_BYTES = 32 << 10;
    private static final int MAX_DATA_BYTES = 512 << 10;
    private static final int MAX_PAYLOAD_BYTES = 64 << 10;

    /** Returns the layout for a rank with this many rings to read, which share about 4 MiB. */
    public static Ring forPeers(int peers) {
        int share = Integer.highestOneBit(ALL_RINGS_BYTES / Math.max(1, peers));
        return new Ring(Math.clamp(share, MIN_DATA_BYTES, MAX_DATA_BYTES));
    }

    public long byteSize() {
        return (long) firstData() + dataBytes;
    }

    /** Returns the view through which single words are loaded and stored, ordered by explicit fences. */
    ByteBuffer words(MemorySegment memory) {
        return memory.asSlice(0, byteSize()).asByteBuffer().order(ByteOrder.nativeOrder());
    }

    /** Returns where the cell with a serial number lies, counted from 0. */
    static int cell(long serial, int cells) {
        return FIRST_CELL + ((int) serial & (cells - 1)) * LINE_BYTES;
    }

    int cells() {
        return dataBytes / 512;
    }

    int firstData() {
        return FIRST_CELL + cells() * LINE_BYTES;
    }

    /**
     * Returns the size of the largest frame, or piece of bulk bytes. Several fit at once, so that the writer's and the reader's
     * copies overlap. Up to it, two copies through the ring take no longer than an offer and one copy.
     */
    int payloadLimit() {
        return Math.min(MAX_PAYLOAD_BYTES, dataBytes / 4);
    }

    /** Returns where a payload starts, skipping the end of the data area if it would wrap there. */
    static long dataStart(long position, int length, int dataBytes) {
        long untilWrap = dataBytes - (position & (dataBytes - 1));
        return length <= untilWrap ? position : position + untilWrap;
    }

    static long dataEnd(long start, int length) {
        return start + ((length + LINE_BYTES - 1) & -LINE_BYTES);
    }
}
