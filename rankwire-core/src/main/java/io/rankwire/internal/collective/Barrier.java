package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Operands;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A barrier is an opening and nothing more. */
final class Barrier extends Algorithm {
    private static final Call CALL = new Call(Kind.BARRIER, null, null, Call.NO_ROOT, 0);

    Barrier(Algorithms shared, boolean blocking) {
        super(shared, CALL, Operands.NONE, blocking);
    }

    @Override
    @Nullable
    MemorySegment attachment() {
        return null;
    }

    @Override
    boolean run(Opening opened, int number) {
        return false;
    }
}
