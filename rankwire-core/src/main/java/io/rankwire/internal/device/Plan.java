package io.rankwire.internal.device;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One rank's view of a collective on which its group has agreed. The root and the parts' ranks are the group's.
 *
 * @param members the group's world ranks, in its order
 * @param count the elements of the tensor, or of one rank's part of it
 * @param input where the input starts, or the output if this rank has none
 * @param output where the output starts, or the input if this rank has none
 * @param sends for an exchange, the parts of the input that go to ranks
 * @param receives for an exchange, the parts of the output that come from ranks
 */
public record Plan(
        Pattern pattern,
        List<Integer> members,
        Datatype dtype,
        @Nullable Operator op,
        int root,
        long count,
        Place input,
        Place output,
        List<Part> sends,
        List<Part> receives) {
    public enum Pattern {
        BROADCAST,
        ALL_REDUCE,
        REDUCE,
        REDUCE_SCATTER,
        ALL_GATHER,
        /** Any other: each part goes straight to its rank. */
        EXCHANGE
    }

    public record Part(int rank, long offset, long bytes) {}
}
