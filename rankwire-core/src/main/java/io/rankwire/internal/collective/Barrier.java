package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.DirectCollective;
import io.rankwire.internal.engine.Operands;
import io.rankwire.internal.type.Datatype;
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

    /** The fast path of a blocking barrier. */
    static final class Direct extends DirectCollective {
        private final Algorithms shared;

        Direct(Algorithms shared) {
            super(
                    shared.group,
                    DirectOpening.noteCode(Call.BARRIER, DirectOpening.BARE),
                    Call.BARRIER.digest(shared.group.callersRole()));
            this.shared = shared;
        }

        @Override
        protected void finish(MemorySegment[] payloads, MemorySegment own) {
            // That all the notes have come is the result.
        }

        @Override
        protected Datatype dtype() {
            return Datatype.UINT8;
        }

        @Override
        protected Collective ordinary() {
            return shared.barrier(true);
        }

        @Override
        protected String kind() {
            return Kind.BARRIER.method;
        }
    }
}
