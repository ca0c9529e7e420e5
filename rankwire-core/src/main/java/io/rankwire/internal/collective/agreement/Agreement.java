package io.rankwire.internal.collective.agreement;

import io.rankwire.internal.collective.InlineRound;
import io.rankwire.internal.collective.Rounds;
import java.lang.foreign.MemorySegment;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The start of every collective: each rank gets every rank's {@link Call}, and perhaps an attachment. A small input travels
 * as the attachment, so a small collective needs nothing more.
 *
 * <p>Who sends to whom depends on the group's size alone, so this ends even if the ranks are in different collectives.
 */
public abstract sealed class Agreement permits InlineAgreement, BruckAgreement {
    public final int size;

    Agreement(int size) {
        this.size = size;
    }

    public static Agreement of(Rounds rounds, int rank, int size, Call call, @Nullable MemorySegment attachment) {
        return isDirect(size)
                ? new InlineAgreement(rounds, size, call, attachment)
                : new BruckAgreement(rounds, rank, size, IntUnaryOperator.identity(), call, 0, attachment);
    }

    /** Starts one in which this rank says that it would have the GPUs run the call. */
    public static Agreement offloading(Rounds rounds, int rank, int size, Call call) {
        return isDirect(size)
                ? new InlineAgreement(rounds, size, call, Call.OFFLOADS, InlineAgreement.BARE, null)
                : new BruckAgreement(rounds, rank, size, IntUnaryOperator.identity(), call, Call.OFFLOADS, null);
    }

    /** Returns whether each rank sends to each other, and so can give it just its share of an attachment. */
    public static boolean isDirect(int size) {
        return size <= InlineRound.MAX_MEMBERS;
    }

    /** Takes in the last round and posts the next. Returns false, having posted nothing, whenever all calls are here. */
    public abstract boolean nextRound();

    abstract long flaggedCode(int member);

    public final long code(int member) {
        return flaggedCode(member) & ~Call.OFFLOADS;
    }

    public final boolean allWouldOffload() {
        return IntStream.range(0, size).allMatch(member -> (flaggedCode(member) & Call.OFFLOADS) != 0);
    }

    public abstract long digest(int member);

    public abstract boolean hasAttachment(int member);

    public abstract long attachmentBytes(int member);

    public abstract MemorySegment attachment(int member, long offset, long bytes);

    /** Returns memory that starts with each member's attachment, which must have this size. More may follow both. */
    public abstract MemorySegment[] attachments(long bytes);

    /** Returns where this rank's share starts, in what it has of an attachment that is cut into shares of this size. */
    public abstract long shareOffset(long bytes);

    public final boolean allHaveAttachments() {
        for (int member = 0; member < size; member++) {
            if (!hasAttachment(member)) {
                return false;
            }
        }
        return true;
    }
}
