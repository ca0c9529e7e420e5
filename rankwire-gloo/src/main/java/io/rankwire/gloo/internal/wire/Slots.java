package io.rankwire.gloo.internal.wire;

import io.rankwire.internal.transport.ProtocolViolation;

/**
 * Gloo's matching keys, and the engine's tags that stand for them. A program's tag is its own slot. A collective has a kind
 * from 1 to 8 and a 32-bit number within its group:
 *
 * <pre>
 *   slot   kind:8 number:32 zeros:24             from the highest bit down
 *   tag    0:1 low bits of the number:28 kind-1:3
 * </pre>
 */
public final class Slots {
    public static final int GATHER = 1;
    public static final int ALL_GATHER = 2;
    public static final int REDUCE = 3;
    public static final int ALL_REDUCE = 4;
    public static final int SCATTER = 5;
    public static final int BROADCAST = 6;
    public static final int BARRIER = 7;
    public static final int ALL_TO_ALL = 8;

    private static final int KIND_SHIFT = 56;
    private static final int NUMBER_SHIFT = 24;
    private static final long NUMBER_MASK = 0xFFFF_FFFFL;
    private static final int TAG_KIND_BITS = 3;
    private static final long TAG_NUMBER_MASK = (1 << 28) - 1;

    private Slots() {}

    /** Returns the engine's tag for a collective, which is numbered from 0. */
    public static int tag(int kind, long number) {
        return (int) (number & TAG_NUMBER_MASK) << TAG_KIND_BITS | (kind - 1);
    }

    /** Returns the slot of a collective that is among the latest of those that the group has started. */
    static long ofCollective(int tag, long started) {
        long number = started - ((started - (tag >> TAG_KIND_BITS)) & TAG_NUMBER_MASK);
        long kind = (tag & ((1 << TAG_KIND_BITS) - 1)) + 1L;
        return kind << KIND_SHIFT | (number & NUMBER_MASK) << NUMBER_SHIFT;
    }

    /** Returns the engine's tag for a slot. */
    static int tag(long slot) {
        return isTag(slot) ? (int) slot : tag(kind(slot), number(slot));
    }

    /** Returns the kind of a collective's slot, or 0 for a program's tag. */
    static int kind(long slot) {
        int kind = (int) (slot >>> KIND_SHIFT);
        if (!isTag(slot) && (kind < GATHER || kind > ALL_TO_ALL || Long.numberOfTrailingZeros(slot) < NUMBER_SHIFT)) {
            throw new ProtocolViolation("a message in the unknown slot 0x" + Long.toHexString(slot));
        }
        return kind;
    }

    static int number(long slot) {
        return (int) (slot >>> NUMBER_SHIFT);
    }

    /** Returns which of a pair's connections in one group carries a slot. */
    static int device(long slot, int devices) {
        return (int) ((isTag(slot) ? slot : slot >>> NUMBER_SHIFT & NUMBER_MASK) % devices);
    }

    private static boolean isTag(long slot) {
        return slot >= 0 && slot <= Integer.MAX_VALUE;
    }
}
