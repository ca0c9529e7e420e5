package io.rankwire.internal.engine;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A round in which each member of a small group tells all the others a code, a value and a short payload.
 * A note is one frame and needs no send or receive, so such a round costs little more than its cache misses. The objects
 * are reused, and hold their notes until the collective ends.
 */
public final class Notes {
    /** The size of a note's code. */
    public static final int CODE_BITS = 20;

    static final int MAX_MEMBERS = 8;
    private static final int MIN_ROOM_BYTES = 512;

    /** A bit for each member whose note is here. */
    private int heard;

    /** The collective that waits for the rest, once this rank has come to the round. */
    @Nullable
    Rounds waiter;

    MatchTable.@Nullable Entry<Notes> entry;

    /** Whether this rank has come to the round, so that a collective of its own will recycle this. */
    boolean joined;

    /** The same collective's previous round of notes, or the next spare object. */
    @Nullable
    Notes other;

    private final int[] codes = new int[MAX_MEMBERS];
    private final long[] values = new long[MAX_MEMBERS];
    private final int[] lengths = new int[MAX_MEMBERS];
    private final MemorySegment[] payloads = new MemorySegment[MAX_MEMBERS];
    private final @Nullable Block[] blocks = new Block[MAX_MEMBERS];

    /** The member whose payload is borrowed, or -1. */
    private int borrower = -1;

    Notes() {
        Arrays.fill(payloads, Frame.EMPTY);
    }

    /** Records a member's note, and returns where its payload goes. */
    MemorySegment admit(int member, int code, long value, int length) {
        if (length > payloads[member].byteSize()) {
            makeRoom(member, length);
        }
        record(member, code, value, length);
        return payloads[member];
    }

    /** Records this rank's own note, whose payload stays as it is until the collective has read it. */
    void borrow(int member, int code, long value, MemorySegment payload) {
        record(member, code, value, (int) payload.byteSize());
        payloads[member] = payload;
        borrower = member;
    }

    private void record(int member, int code, long value, int length) {
        codes[member] = code;
        values[member] = value;
        lengths[member] = length;
        heard |= 1 << member;
    }

    boolean areAll(int members, int code, long value, int length) {
        for (int member = 0; member < members; member++) {
            if (codes[member] != code || values[member] != value || lengths[member] != length) {
                return false;
            }
        }
        return true;
    }

    private void makeRoom(int member, int length) {
        freeRoom(member);
        Block block = Allocator.allocateAnywhere(Math.max(length, MIN_ROOM_BYTES));
        blocks[member] = block;
        payloads[member] = block.memory();
    }

    /** Returns a bit for each member whose note has not come. */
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
        if (borrower >= 0) {
            Block room = blocks[borrower];
            payloads[borrower] = room == null ? Frame.EMPTY : room.memory();
            borrower = -1;
        }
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
            payloads[member] = Frame.EMPTY;
        }
    }
}
