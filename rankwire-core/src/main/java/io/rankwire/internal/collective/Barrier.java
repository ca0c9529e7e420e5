package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Operands;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A barrier is an opening and nothing more. */
final class Barrier extends Algorithm {

    Barrier(Algorithms shared, boolean blocking) {
        super(shared, Call.BARRIER, Operands.NONE, blocking);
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
