package io.rankwire.internal.engine;

import io.rankwire.internal.memory.Hashing;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A group's identity on the wire, and what peers have said about it, which may be before this rank makes the group.
 *
 * <p>Every member derives the same identity without talking. It is a 63-bit hash; the lowest bit is set in the messages
 * of the group's collectives, so that they never meet the program's.
 */
final class Context {
    static final long WORLD = 0;

    /**
     * Why a group's collectives fail from some call on.
     *
     * @param lostRank the world rank whose loss is the cause, or -1
     */
    record Revocation(long fromCall, int lostRank, String reason) {}

    final long id;

    /** The world ranks that have closed this group. */
    final BitSet leavers = new BitSet(0);

    /** How those left that did not simply close it. */
    final Map<Integer, String> partings = new HashMap<>(0);

    @Nullable
    Communicator group;

    @Nullable
    Revocation revocation;

    Context(long id) {
        this.id = id;
    }

    static long derive(long parent, int[] ranks, long occurrence) {
        long hash = Hashing.mix(Hashing.mix(parent + 1) + occurrence);
        for (int rank : ranks) {
            hash = Hashing.mix(hash + rank + 1);
        }
        return groupOf(hash);
    }

    static long groupOf(long context) {
        return context & ~1L;
    }

    static long collectivesOf(long group) {
        return group | 1;
    }

    static boolean isCollective(long context) {
        return (context & 1) != 0;
    }
}
