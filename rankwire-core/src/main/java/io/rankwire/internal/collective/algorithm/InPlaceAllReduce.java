package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Window;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.InlineAgreement;

/** For tensors in shared memory, which are their own windows. Each byte is read once and written once. */
final class InPlaceAllReduce extends WindowReduction {
    /** Between visits the engine does other work, and a rank that has given up gets its tensor back. */
    private static final long VISIT_BYTES = 256 << 10;

    InPlaceAllReduce(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking, InlineAgreement.TENSOR_WINDOW);
    }

    @Override
    Window openWindow() {
        return openOutput(bytes);
    }

    @Override
    boolean run(Window open, int number) {
        long start = pieceStart(bytes, rank()) + number * VISIT_BYTES;
        long left = pieceStart(bytes, rank() + 1) - start;
        open.visit(tensors -> {
            output();
            combineEverywhere(tensors, start, Math.min(VISIT_BYTES, left));
        });
        if (left > VISIT_BYTES) {
            return true;
        }
        rounds.meet();
        return false;
    }
}
