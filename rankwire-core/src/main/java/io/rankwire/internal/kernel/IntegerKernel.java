package io.rankwire.internal.kernel;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;
import java.util.function.IntFunction;

/** For each integer dtype, and for the bitwise operators, which treat any as {@code long}s. */
final class IntegerKernel<A> extends Kernel {
    private final A x;
    private final A y;

    IntegerKernel(IntFunction<A> arrays, int elementBytes, Function<A, MemorySegment> memory) {
        this(arrays.apply(BLOCK_BYTES / elementBytes), arrays.apply(BLOCK_BYTES / elementBytes), memory);
    }

    private IntegerKernel(A x, A y, Function<A, MemorySegment> memory) {
        super(memory.apply(x), memory.apply(y));
        this.x = x;
        this.y = y;
    }

    /** Any byte but 0 is true, and the bitwise operators need it to be 1. */
    @Override
    void load(Datatype dtype, MemorySegment from, long at, int count, boolean isFirst) {
        super.load(dtype, from, at, count, isFirst);
        if (dtype == Datatype.BOOL) {
            Loops.toTruthValues((long[]) (isFirst ? x : y), Math.max(Math.ceilDiv(count, Long.BYTES), FEW));
        }
    }

    @Override
    void apply(Datatype dtype, Operator op, int count) {
        // What lies beyond the count is never stored, and integers take the same time whatever their values.
        if (op.isBitwise()) {
            int words = Math.ceilDiv(count * dtype.byteSize(), Long.BYTES);
            Loops.applyBitwise(op, (long[]) x, (long[]) y, Math.max(words, FEW));
            return;
        }
        int padded = Math.max(count, FEW);
        switch (dtype) {
            case INT64 -> Loops.apply(op, (long[]) x, (long[]) y, padded);
            case INT32 -> Loops.apply(op, (int[]) x, (int[]) y, padded);
            case INT16 -> Loops.apply(op, (short[]) x, (short[]) y, padded);
            default -> applyToBytes(op, dtype == Datatype.UINT8 && (op == Operator.MIN || op == Operator.MAX), padded);
        }
    }

    private void applyToBytes(Operator op, boolean ordersUnsigned, int count) {
        if (ordersUnsigned) {
            Loops.flipSigns((byte[]) x, count);
            Loops.flipSigns((byte[]) y, count);
        }
        Loops.apply(op, (byte[]) x, (byte[]) y, count);
        if (ordersUnsigned) {
            Loops.flipSigns((byte[]) x, count);
        }
    }
}
