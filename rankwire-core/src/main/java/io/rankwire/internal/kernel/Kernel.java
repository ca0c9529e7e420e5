package io.rankwire.internal.kernel;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/** Two arrays, in which one block of a reduction is combined. Not thread-safe. */
abstract sealed class Kernel permits FloatKernel, DoubleKernel, IntegerKernel, ComplexKernel {
    /** Short enough for the arrays to stay in the first-level cache, and long enough to repay the calls. */
    static final int BLOCK_BYTES = 8 << 10;

    /**
     * Fewer elements than this never reach a loop that is meant for vector instructions. The compiler unrolls a loop only as far
     * as it has seen it run, so a program that began with scalars would be left with scalar code for its large tensors.
     */
    static final int FEW = 64;

    final MemorySegment result;
    final MemorySegment operand;

    Kernel(MemorySegment result, MemorySegment operand) {
        this.result = result;
        this.operand = operand;
    }

    /** Starts the result with a block of the first input, or combines that of a later one into it. */
    @NotInlined
    final void take(Operator op, Datatype dtype, MemorySegment from, long at, int count, boolean isFirst) {
        load(dtype, from, at, count, isFirst);
        if (!isFirst) {
            apply(dtype, op, count);
        }
    }

    /** Copies in a block of the first input, or of a later one. */
    void load(Datatype dtype, MemorySegment from, long at, int count, boolean isFirst) {
        Bytes.copy(from, at, isFirst ? result : operand, 0, (long) count * dtype.byteSize());
    }

    /** Combines the block that was loaded last into the result. */
    abstract void apply(Datatype dtype, Operator op, int count);

    /** Divides the result. Any NaN becomes Java's canonical one, since which operand's NaN survives depends on the compiler. */
    void finish(int count, int divisor) {}

    void store(Datatype dtype, MemorySegment to, long at, int count) {
        Bytes.copy(result, 0, to, at, (long) count * dtype.byteSize());
    }

    /** Returns a new one for a working type, or for inputs and outputs that are all bfloat16, or for 8-bit floats. */
    static Kernel of(Datatype working) {
        return switch (working) {
            case FLOAT32 -> new FloatKernel();
            case BFLOAT16 -> new BFloat16Kernel();
            case FLOAT8_E4M3 -> new Float8Kernel();
            case FLOAT64 -> new DoubleKernel();
            case COMPLEX64, COMPLEX128 -> new ComplexKernel(of(working.real()));
            case INT64 -> new IntegerKernel<>(long[]::new, Long.BYTES, MemorySegment::ofArray);
            case INT32 -> new IntegerKernel<>(int[]::new, Integer.BYTES, MemorySegment::ofArray);
            case INT16 -> new IntegerKernel<>(short[]::new, Short.BYTES, MemorySegment::ofArray);
            default -> new IntegerKernel<>(byte[]::new, Byte.BYTES, MemorySegment::ofArray);
        };
    }
}
