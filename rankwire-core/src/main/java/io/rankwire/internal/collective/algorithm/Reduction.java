package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Borrowed;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.kernel.Span;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What the collectives that combine elements have in common. */
abstract class Reduction extends Algorithm {
    /** The most that a rank combines of each input in one round, which it does under the engine's lock. */
    static final long PIECE_BYTES = 512 << 10;

    final Datatype dtype;
    final int elementBytes;

    private final Operator op;

    Reduction(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking);
        this.dtype = Objects.requireNonNull(call.dtype());
        this.op = Objects.requireNonNull(call.op());
        this.elementBytes = dtype.byteSize();
    }

    /** Computes the output from a part of every rank's attachment, in rank order. */
    final void combineAttachments(Agreement agreed, long offset, long bytes) {
        if (size() == 1) {
            output().put(0, agreed.attachment(0, offset, bytes));
            return;
        }
        MemorySegment[] inputs = agreed.attachments(offset + bytes);
        shared.reducer.combine(op, dtype, inputs, size(), offset, dtype, output().slice(0, bytes), divisor(true));
    }

    /** Combines some bytes of the ranks' tensors, in rank order, and leaves the result in all of them. */
    final void combineEverywhere(Span[] tensors, long offset, long bytes) {
        shared.reducer.combineEverywhere(op, dtype, tensors, offset, bytes, divisor(true));
    }

    /**
     * Combines borrowed pieces, with this rank's own in the place of the null, and ends the loans. A lender that only reads
     * its tensor may move it meanwhile, and then this starts again: so with such lenders the target must not be an input.
     */
    final void combine(
            @Nullable Borrowed[] loans,
            MemorySegment own,
            Datatype inputType,
            MemorySegment target,
            Datatype targetType,
            boolean last) {
        MemorySegment[] inputs = new MemorySegment[loans.length];
        boolean stayed = false;
        while (!stayed) {
            for (int i = 0; i < loans.length; i++) {
                Borrowed loan = loans[i];
                inputs[i] = loan == null ? own : loan.memory();
            }
            shared.reducer.combine(op, inputType, inputs, targetType, target, divisor(last));
            stayed = true;
            for (Borrowed loan : loans) {
                stayed &= loan == null || loan.hasStayed();
            }
        }
        for (Borrowed loan : loans) {
            if (loan != null) {
                rounds.release(loan);
            }
        }
    }

    private int divisor(boolean last) {
        return last ? op.divisor(size()) : 1;
    }
}
