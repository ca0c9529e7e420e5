package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Window;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.InlineAgreement;
import io.rankwire.internal.jit.NotInlined;
import org.jspecify.annotations.Nullable;

/**
 * {@code allReduce} for up to 8 ranks on one host, through {@link Window}s. Each rank combines one piece of all the windows
 * where they are, and writes the result to all of them while it is in its cache. The order of combining is that of
 * {@link Reduce}, which takes over unless all ranks have agreed windows of the same form.
 */
abstract class WindowReduction extends Reduce {

    /** No two ranks write to the same cache line, or to a pair that the processor fetches together. */
    private static final long PIECE_GRAIN_BYTES = 256;

    final long bytes;
    private final int form;
    private @Nullable Window window;

    WindowReduction(Algorithms shared, Call call, Operands operands, boolean blocking, int form) {
        super(shared, call, operands, blocking);
        this.bytes = call.count() * elementBytes;
        this.form = form;
    }

    abstract Window openWindow();

    /** Runs a round, counted from 0, once all the windows are known. Returns false if none follows it. */
    abstract boolean run(Window open, int number);

    @Override
    @NotInlined
    final Agreement open() {
        window = openWindow();
        return new InlineAgreement(rounds, size(), call, form, window);
    }

    @Override
    @NotInlined
    final boolean run(Agreement agreed, int number) {
        Window open = window;
        if (open == null || !(agreed instanceof InlineAgreement direct && direct.allHave(form))) {
            return super.run(agreed, number);
        }
        for (int member = 0; number == 0 && member < size(); member++) {
            if (member != rank()) {
                open.locate(member, direct.window(member));
            }
        }
        return run(open, number);
    }

    /** Returns where a member's piece of some bytes starts, which is where that of the member before it ends. */
    final long pieceStart(long length, int member) {
        return Math.min(length, member * Math.ceilDiv(length, size() * PIECE_GRAIN_BYTES) * PIECE_GRAIN_BYTES);
    }
}
