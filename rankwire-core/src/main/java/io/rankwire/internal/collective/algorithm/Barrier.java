package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A barrier is an agreement and nothing more. */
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
    boolean run(Agreement agreed, int number) {
        return false;
    }
}
