package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Window;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.InlineAgreement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * For wrapped tensors, which peers cannot reach. They pass in stripes through a window with room for two. In round k a rank
 * copies stripe k - 1 out, copies stripe k + 1 into its place, and combines its piece of stripe k.
 */
final class StagedAllReduce extends WindowReduction {
    /** Two stripes stay in the second-level cache, and a piece of one takes a single visit. */
    private static final long STRIPE_BYTES = 128 << 10;

    private @Nullable Operand stage;

    StagedAllReduce(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking, InlineAgreement.STAGING_WINDOW);
    }

    @Override
    Window openWindow() {
        long room = Math.min(bytes, 2 * STRIPE_BYTES);
        stage = rounds.sharedScratch(room);
        input().copyTo(0, stage, 0, length(0));
        return rounds.open(stage, room);
    }

    @Override
    boolean run(Window open, int number) {
        Operand staged = Objects.requireNonNull(stage);
        if (number > 0) {
            staged.copyTo(place(number - 1), output(), (number - 1) * STRIPE_BYTES, length(number - 1));
        }
        if (length(number) == 0) {
            return false;
        }
        if (length(number + 1) > 0) {
            input().copyTo((number + 1) * STRIPE_BYTES, staged, place(number + 1), length(number + 1));
        }
        takePiece(place(number), length(number));
        open.visit(this);
        rounds.meet();
        return true;
    }

    private static long place(int stripe) {
        return (stripe & 1) * STRIPE_BYTES;
    }

    private long length(int stripe) {
        return Math.clamp(bytes - stripe * STRIPE_BYTES, 0, STRIPE_BYTES);
    }
}
