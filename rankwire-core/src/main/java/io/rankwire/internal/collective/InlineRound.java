package io.rankwire.internal.collective;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.p2p.MatchTable;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A round in which each member of a small group tells all the others a code, a value and a short payload. Each is one frame
 * and needs no send or receive, so such a round costs little more than its cache misses. The objects are reused, and hold
 * what was said until the collective ends.
 */
public final class InlineRound {
    public static final int MAX_MEMBERS = 8;
    public static final int CODE_BITS = 20;

    /** Enough to be native memory, like most tensors, so that the copy sees one kind. */
    private static final long MIN_ROOM_BYTES = 2 * Allocator.TINY_BYTES;

    interface Waiter {
        /** Learns that a member has been heard. */
        void onInline();
    }

    /** What waits for the rest, once this rank has come to the round. */
    @Nullable
    Waiter waiter;

    MatchTable.@Nullable Entry<InlineRound> entry;

    /** Whether this rank has come to the round, so that a collective of its own will recycle this. */
    boolean joined;

    /** The same collective's previous inline round, or the next spare object. */
    @Nullable
    InlineRound other;

    /** A bit for each member that has been heard. */
    private int heard;

    private final int[] codes = new int[MAX_MEMBERS];
    private final long[] values = new long[MAX_MEMBERS];
    private final int[] lengths = new int[MAX_MEMBERS];
    private final MemorySegment[] payloads = new MemorySegment[MAX_MEMBERS];
    private final @Nullable Block[] blocks = new Block[MAX_MEMBERS];

    InlineRound() {
        Arrays.fill(payloads, MemorySegment.NULL);
    }

    void record(int member, int code, long value, MemorySegment buffer, long offset, int length) {
        if (length > payloads[member].byteSize()) {
            makeRoom(member, length);
        }
        Bytes.copy(buffer, offset, payloads[member], 0, length);
        codes[member] = code;
        values[member] = value;
        lengths[member] = length;
        heard |= 1 << member;
    }

    private void makeRoom(int member, int length) {
        freeRoom(member);
        Block block = Allocator.allocateAnywhere(Math.max(length, MIN_ROOM_BYTES));
        blocks[member] = block;
        payloads[member] = block.memory();
    }

    /** Returns a bit for each member that has not been heard. */
    int missing(int members) {
        return ((1 << members) - 1) & ~heard;
    }

    boolean has(int member) {
        return (heard >> member & 1) != 0;
    }

    public int code(int member) {
        return codes[member];
    }

    public long value(int member) {
        return values[member];
    }

    public int length(int member) {
        return lengths[member];
    }

    /** Returns the memory that starts with each member's payload. The array may be longer than the group. */
    public MemorySegment[] payloads() {
        return payloads;
    }

    /** Readies it for another round, with the room that it has. */
    void clear() {
        heard = 0;
        joined = false;
    }

    void freeRoom() {
        for (int member = 0; member < MAX_MEMBERS; member++) {
            freeRoom(member);
        }
    }

    private void freeRoom(int member) {
        Block block = blocks[member];
        if (block != null) {
            block.free();
            blocks[member] = null;
            payloads[member] = MemorySegment.NULL;
        }
    }
}
