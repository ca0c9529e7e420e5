package io.rankwire.internal.collective;

import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.type.Operator;
import org.jspecify.annotations.Nullable;

/**
 * Makes one group's collectives, ready to {@linkplain Collective#begin begin}. The arguments have been checked; counts are
 * null for a call without them.
 */
public interface Schedules {
    Collective barrier(boolean blocking);

    Collective broadcast(Region tensor, int root, boolean blocking);

    Collective allReduce(Region tensor, Operator op, boolean blocking);

    Collective reduce(Region tensor, Operator op, int root, boolean blocking);

    Collective reduceScatter(Region out, Region in, long @Nullable [] counts, Operator op, boolean blocking);

    Collective allGather(Region out, Region in, long @Nullable [] counts, boolean blocking);

    /** The output and the counts are null off the root. */
    Collective gather(
            @Nullable Region out, Region in, boolean uneven, long @Nullable [] counts, int root, boolean blocking);

    /** The input and the counts are null off the root. */
    Collective scatter(
            Region out, @Nullable Region in, boolean uneven, long @Nullable [] counts, int root, boolean blocking);

    Collective allToAll(
            Region out, Region in, long @Nullable [] outCounts, long @Nullable [] inCounts, boolean blocking);

    /** Describes a barrier, if it takes just an inline round. */
    default @Nullable InlineCall inlineBarrier() {
        return null;
    }

    /** Describes an {@code allReduce} of a contiguous tensor on the host, if it takes just an inline round. */
    default @Nullable InlineCall inlineAllReduce(Region tensor, Operator op) {
        return null;
    }

    /** Returns whether some members are not Rankwire's. They know only their own collectives, and count each one. */
    default boolean hasForeignMembers() {
        return false;
    }

    /** Waits for all the ranks, and returns the group of those with this colour. */
    Communicator split(int color, int key, long timeoutNanos);

    /** Waits for all the survivors, and returns their group. */
    Communicator shrink(long timeoutNanos);
}
