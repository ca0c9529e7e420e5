package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Borrowed;
import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Parts;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Every rank lends every other that one's part, a piece per round, and combines its own part's copies in rank order. A rank
 * sends each byte of its input once, in size - 1 messages per round.
 */
final class ReduceScatter extends Reduction {
    private static final long ROUND_BYTES = 4 << 20;
    private static final long MIN_PIECE_BYTES = 16 << 10;

    private final boolean inPlace;
    private final long partBytes;
    private final Parts parts;
    private final long pieceBytes;
    private @Nullable Borrowed[] borrowed = {};

    ReduceScatter(Algorithms shared, Call call, Operands operands, Parts parts, boolean blocking) {
        super(shared, call, operands, blocking);
        this.inPlace = operands.isInPlace();
        this.partBytes = parts.bytes[rank()];
        this.parts = parts;
        this.pieceBytes = Math.clamp(Long.highestOneBit(ROUND_BYTES / size()), MIN_PIECE_BYTES, PIECE_BYTES);
    }

    @Override
    @Nullable
    MemorySegment attachment() {
        return inputIfSmall(parts.offsets[size() - 1] + parts.bytes[size() - 1]);
    }

    @Override
    Parts shares() {
        return parts;
    }

    @Override
    boolean run(Agreement agreed, int number) {
        if (agreed.allHaveAttachments()) {
            combineAttachments(agreed, Agreement.isDirect(size()) ? 0 : parts.offsets[rank()], partBytes);
            return false;
        }
        if (size() == 1) {
            rounds.copy(input(), 0, output(), 0, partBytes);
            return false;
        }
        long offset = number * pieceBytes;
        @Nullable Borrowed[] arrived = borrowed;
        exchange(offset);
        if (number > 0 && pieceBytes(rank(), offset - pieceBytes) > 0) {
            finish(arrived, offset - pieceBytes, pieceBytes(rank(), offset - pieceBytes));
        }
        return offset < parts.largest();
    }

    private long pieceBytes(int member, long offset) {
        return Math.clamp(parts.bytes[member] - offset, 0, pieceBytes);
    }

    private void exchange(long offset) {
        borrowed = new Borrowed[size()];
        for (int step = 1; step < size(); step++) {
            int other = (rank() + step) % size();
            if (pieceBytes(other, offset) > 0) {
                rounds.lend(other, input(), parts.offsets[other] + offset, pieceBytes(other, offset));
            }
            if (pieceBytes(rank(), offset) > 0) {
                borrowed[other] = rounds.borrow(other, pieceBytes(rank(), offset));
            }
        }
    }

    private void finish(@Nullable Borrowed[] loans, long offset, long bytes) {
        MemorySegment own = input().slice(parts.offsets[rank()] + offset, bytes);
        if (inPlace) {
            Operand result = rounds.scratch(bytes);
            combine(loans, own, dtype, result.slice(0, bytes), dtype, true);
            output().put(offset, result.slice(0, bytes));
            rounds.free(result);
        } else {
            combine(loans, own, dtype, output().slice(offset, bytes), dtype, true);
        }
    }
}
