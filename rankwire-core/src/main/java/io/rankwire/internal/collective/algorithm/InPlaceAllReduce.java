package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Window;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.InlineAgreement;

/** For tensors in shared memory, which are their own windows. Each byte is read once and written once. */
final class InPlaceAllReduce extends WindowReduction {
    InPlaceAllReduce(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking, InlineAgreement.TENSOR_WINDOW);
    }

    @Override
    Window openWindow() {
        return openOutput(bytes);
    }

    @Override
    boolean run(Window open, int number) {
        if (number == 0) {
            takePiece(0, bytes);
        }
        open.visit(this);
        if (!isPieceFinished()) {
            return true;
        }
        rounds.meet();
        return false;
    }
}
