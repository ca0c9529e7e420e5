package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Rounds;
import java.lang.foreign.MemorySegment;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The start of every collective: each rank gets every rank's {@link Call}, and perhaps an attachment. A small input travels
 * as the attachment, so a small collective needs nothing more.
 *
 * <p>Who sends to whom depends on the group's size alone, so this ends even if the ranks are in different collectives.
 */
abstract sealed class Opening permits DirectOpening, BruckOpening {
    final int size;

    Opening(int size) {
        this.size = size;
    }

    static Opening of(Rounds rounds, int rank, int size, Call call, @Nullable MemorySegment attachment) {
        return isDirect(size)
                ? new DirectOpening(rounds, size, call, attachment)
                : new BruckOpening(rounds, rank, size, IntUnaryOperator.identity(), call, attachment);
    }

    /** Returns whether each rank sends to each other, and so can give it just its share of an attachment. */
    static boolean isDirect(int size) {
        return size <= Rounds.MAX_DIRECT_RANKS;
    }

    /** Takes in the last round and posts the next. Returns false, having posted nothing, whenever all calls are here. */
    abstract boolean nextRound();

    abstract long code(int member);

    abstract long digest(int member);

    abstract boolean hasAttachment(int member);

    abstract long attachmentBytes(int member);

    abstract MemorySegment attachment(int member, long offset, long bytes);

    /** Returns memory that starts with each member's attachment, which must have this size. More may follow both. */
    abstract MemorySegment[] attachments(long bytes);

    /** Returns where this rank's share starts, in what it has of an attachment that is cut into shares of this size. */
    abstract long shareOffset(long bytes);

    final boolean allHaveAttachments() {
        for (int member = 0; member < size; member++) {
            if (!hasAttachment(member)) {
                return false;
            }
        }
        return true;
    }
}
