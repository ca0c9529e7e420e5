package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Window;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.InlineAgreement;
import io.rankwire.internal.memory.allocation.Allocator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * For wrapped tensors, which peers cannot reach. They pass in stripes through a window with room for two. In round k a rank
 * copies stripe k - 1 out, copies stripe k + 1 into its place, and combines its piece of stripe k. That piece stays in its tensor.
 */
final class StagedAllReduce extends WindowReduction {
    /** A piece of this size stays in the second-level cache, and takes a single visit. */
    private static final long STAGED_PIECE_BYTES = 128 << 10;

    /** The window is allocated under the engine's lock. */
    private static final long MAX_STRIPE_BYTES = Allocator.QUICK_BYTES / 2;

    private final long stripeBytes = Math.min(size() * STAGED_PIECE_BYTES, MAX_STRIPE_BYTES);

    private @Nullable Operand stage;

    StagedAllReduce(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking, InlineAgreement.STAGING_WINDOW);
    }

    @Override
    Window openWindow() {
        long room = Math.min(bytes, 2 * stripeBytes);
        stage = rounds.sharedScratch(room);
        copy(0, input(), stage, true);
        return rounds.open(stage, room);
    }

    @Override
    boolean run(Window open, int number) {
        Operand staged = Objects.requireNonNull(stage);
        if (number > 0) {
            copy(number - 1, output(), staged, false);
        }
        if (length(number) == 0) {
            return false;
        }
        copy(number + 1, input(), staged, true);
        open.visit(windows -> {
            long start = pieceStart(length(number), rank());
            windows[rank()] = output().span(number * stripeBytes - place(number));
            combineEverywhere(windows, place(number) + start, pieceStart(length(number), rank() + 1) - start);
        });
        rounds.meet();
        return true;
    }

    /** Copies the other members' pieces of a stripe to the window, or back. */
    private void copy(int stripe, Operand tensor, Operand staged, boolean toWindow) {
        long length = length(stripe);
        copy(stripe, 0, pieceStart(length, rank()), tensor, staged, toWindow);
        copy(stripe, pieceStart(length, rank() + 1), length, tensor, staged, toWindow);
    }

    private void copy(int stripe, long from, long to, Operand tensor, Operand staged, boolean toWindow) {
        if (from < to && toWindow) {
            tensor.copyTo(stripe * stripeBytes + from, staged, place(stripe) + from, to - from);
        } else if (from < to) {
            staged.copyTo(place(stripe) + from, tensor, stripe * stripeBytes + from, to - from);
        }
    }

    private long place(int stripe) {
        return (stripe & 1) * stripeBytes;
    }

    private long length(int stripe) {
        return Math.clamp(bytes - stripe * stripeBytes, 0, stripeBytes);
    }
}
