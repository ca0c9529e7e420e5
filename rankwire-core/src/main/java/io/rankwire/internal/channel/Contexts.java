package io.rankwire.internal.channel;

import io.rankwire.internal.memory.Hashing;

/**
 * The numbers that keep groups apart on the wire. A group's identity is even. The messages of its collectives have the
 * lowest bit set, so that they never meet the program's.
 */
public final class Contexts {
    public static final long WORLD = 0;

    private Contexts() {}

    /** Returns a subgroup's identity, which every member derives alike without talking. */
    public static long derive(long parent, int[] ranks, long occurrence) {
        long hash = Hashing.mix(Hashing.mix(parent + 1) + occurrence);
        for (int rank : ranks) {
            hash = Hashing.mix(hash + rank + 1);
        }
        return groupOf(hash);
    }

    public static long groupOf(long context) {
        return context & ~1L;
    }

    public static long collectivesOf(long group) {
        return group | 1;
    }

    public static boolean isCollective(long context) {
        return (context & 1) != 0;
    }
}
