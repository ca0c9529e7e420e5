package io.rankwire.internal.engine;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A message that a collective only reads. If it lies in a peer's shared heap it is read in place, and its send ends when
 * the loan does. Otherwise it is a private copy.
 */
public final class Loan {
    private static final long MAX_HEAP_BYTES = 256;

    /** Ends a round whose lender has taken its memory back. The reason follows on the link. */
    static final class Recalled extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Recalled() {
            super(null, null, false, false);
        }
    }

    final boolean mayBeInPlace;

    @Nullable
    Block copy;

    @Nullable
    Download inPlace;

    private long seenSource;

    Loan(boolean mayBeInPlace) {
        this.mayBeInPlace = mayBeInPlace;
    }

    static Block allocate(long bytes) {
        return bytes <= MAX_HEAP_BYTES
                ? Block.wrap(MemorySegment.ofArray(new byte[(int) bytes]))
                : Allocator.allocate(bytes);
    }

    /** Returns the message, for use within one round. What is read from it counts only if {@link #hasStayed}. */
    public MemorySegment memory() {
        if (copy != null) {
            return copy.memory();
        }
        if (inPlace == null || (seenSource = inPlace.source()) < 0) {
            throw new Recalled();
        }
        return inPlace.lent(seenSource);
    }

    /** Returns whether the message has stayed where {@link #memory} last found it. If not, read it again. */
    public boolean hasStayed() {
        return inPlace == null || inPlace.source() == seenSource;
    }

    public void release() {
        if (copy != null) {
            copy.free();
            copy = null;
        }
        if (inPlace != null) {
            inPlace.giveBack();
            inPlace = null;
        }
    }
}
