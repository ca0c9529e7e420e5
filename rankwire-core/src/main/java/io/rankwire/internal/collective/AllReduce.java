package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Operands;
import io.rankwire.internal.engine.Window;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * {@code allReduce} for up to 8 ranks on one host whose tensors all lie in shared memory. Each rank combines one piece of
 * all the tensors where they are, and writes the result to all of them while it is in its cache. So each byte is read once
 * and written once, and the only message after the opening says that a piece is finished. The order of combining is that of
 * {@link Reduce}, which takes over if some tensor is not shared.
 */
final class AllReduce extends Reduce implements Window.Visitor {
    /** Between visits the engine does other work, and a rank that has given up gets its tensor back. */
    private static final long VISIT_BYTES = 256 << 10;

    /** No two ranks write to the same cache line, or to a pair that the processor fetches together. */
    private static final long PIECE_GRAIN_BYTES = 256;

    private @Nullable Window window;
    private long next;
    private long end;

    AllReduce(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking);
    }

    @Override
    Opening open() {
        window = openOutput(call.count() * elementBytes);
        return window == null ? super.open() : new DirectOpening(rounds, size(), call, window);
    }

    @Override
    boolean run(Opening opened, int number) {
        Window open = window;
        if (open == null || !(opened instanceof DirectOpening direct && direct.allHaveWindows())) {
            return super.run(opened, number);
        }
        if (number == 0) {
            plan(direct, open);
        }
        open.visit(this);
        if (next < end) {
            return true;
        }
        rounds.exchangeNotes(0, 0, MemorySegment.NULL);
        return false;
    }

    private void plan(DirectOpening opened, Window open) {
        for (int member = 0; member < size(); member++) {
            if (member != rank()) {
                open.locate(member, opened.window(member));
            }
        }
        long bytes = call.count() * elementBytes;
        long pieceBytes = Math.ceilDiv(bytes, size() * PIECE_GRAIN_BYTES) * PIECE_GRAIN_BYTES;
        next = Math.min(bytes, rank() * pieceBytes);
        end = Math.min(bytes, next + pieceBytes);
    }

    @Override
    public void visit(MemorySegment[] tensors) {
        long bytes = Math.min(VISIT_BYTES, end - next);
        output();
        combineEverywhere(tensors, next, bytes);
        next += bytes;
    }
}
