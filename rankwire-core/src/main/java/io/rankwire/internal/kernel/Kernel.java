package io.rankwire.internal.kernel;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/**
 * Element-wise arithmetic on short runs of bytes, for every dtype but the 16-bit floats. All kernels give the same
 * bits, and every NaN that they produce is Java's canonical one, since which operand's NaN survives depends on the
 * compiler.
 */
interface Kernel {
    /** Computes {@code out = a op b}, where {@code AVG} adds. The output may be either input. */
    void apply(
            Datatype dtype,
            Operator op,
            MemorySegment a,
            long aAt,
            MemorySegment b,
            long bAt,
            MemorySegment out,
            long outAt,
            int bytes);

    void divide(Datatype dtype, MemorySegment values, long at, int bytes, int divisor);
}
