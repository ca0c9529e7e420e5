package io.rankwire.internal.kernel;

import io.rankwire.DType;
import io.rankwire.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.LongVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorOperators;

/**
 * The kernel for JVMs that have {@code jdk.incubator.vector}. The compiler turns a vector operation into an instruction
 * only where its type and operator are constants, so each type has a loop of its own.
 */
final class VectorKernel implements Kernel {
    private static final ByteOrder ORDER = ByteOrder.nativeOrder();
    private static final int STEP = ByteVector.SPECIES_PREFERRED.vectorByteSize();

    @Override
    public void apply(DType dtype, ReduceOp op, MemorySegment a, MemorySegment b, MemorySegment out) {
        long end = out.byteSize() & -STEP;
        switch (dtype) {
            case FLOAT32 -> floats(op, a, b, out, end);
            case FLOAT64 -> doubles(op, a, b, out, end);
            case INT16 -> shorts(op, a, b, out, end);
            case INT32 -> ints(op, a, b, out, end);
            case INT64 -> longs(op, a, b, out, end);
            default -> bytes(op, dtype == DType.UINT8 ? Byte.MIN_VALUE : 0, a, b, out, end);
        }
        ScalarKernel.applyFrom(end, dtype, op, a, b, out);
    }

    private static void floats(ReduceOp op, MemorySegment a, MemorySegment b, MemorySegment out, long end) {
        for (long at = 0; at < end; at += STEP) {
            var x = FloatVector.fromMemorySegment(FloatVector.SPECIES_PREFERRED, a, at, ORDER);
            var y = FloatVector.fromMemorySegment(FloatVector.SPECIES_PREFERRED, b, at, ORDER);
            switch (op) {
                case PRODUCT -> store(x.mul(y), out, at);
                case MIN -> store(x.min(y), out, at);
                case MAX -> store(x.max(y), out, at);
                default -> store(x.add(y), out, at);
            }
        }
    }

    private static void store(FloatVector result, MemorySegment out, long at) {
        result.blend(Float.NaN, result.compare(VectorOperators.NE, result)).intoMemorySegment(out, at, ORDER);
    }

    private static void doubles(ReduceOp op, MemorySegment a, MemorySegment b, MemorySegment out, long end) {
        for (long at = 0; at < end; at += STEP) {
            var x = DoubleVector.fromMemorySegment(DoubleVector.SPECIES_PREFERRED, a, at, ORDER);
            var y = DoubleVector.fromMemorySegment(DoubleVector.SPECIES_PREFERRED, b, at, ORDER);
            switch (op) {
                case PRODUCT -> store(x.mul(y), out, at);
                case MIN -> store(x.min(y), out, at);
                case MAX -> store(x.max(y), out, at);
                default -> store(x.add(y), out, at);
            }
        }
    }

    private static void store(DoubleVector result, MemorySegment out, long at) {
        result.blend(Double.NaN, result.compare(VectorOperators.NE, result)).intoMemorySegment(out, at, ORDER);
    }

    /** Adding the bias maps the order of unsigned bytes onto that of signed ones, and adding it again maps it back. */
    private static void bytes(ReduceOp op, byte bias, MemorySegment a, MemorySegment b, MemorySegment out, long end) {
        for (long at = 0; at < end; at += STEP) {
            var x = ByteVector.fromMemorySegment(ByteVector.SPECIES_PREFERRED, a, at, ORDER);
            var y = ByteVector.fromMemorySegment(ByteVector.SPECIES_PREFERRED, b, at, ORDER);
            switch (op) {
                case PRODUCT -> x.mul(y).intoMemorySegment(out, at, ORDER);
                case MIN -> x.add(bias).min(y.add(bias)).add(bias).intoMemorySegment(out, at, ORDER);
                case MAX -> x.add(bias).max(y.add(bias)).add(bias).intoMemorySegment(out, at, ORDER);
                case BAND -> x.and(y).intoMemorySegment(out, at, ORDER);
                case BOR -> x.or(y).intoMemorySegment(out, at, ORDER);
                case BXOR -> x.lanewise(VectorOperators.XOR, y).intoMemorySegment(out, at, ORDER);
                default -> x.add(y).intoMemorySegment(out, at, ORDER);
            }
        }
    }

    private static void shorts(ReduceOp op, MemorySegment a, MemorySegment b, MemorySegment out, long end) {
        for (long at = 0; at < end; at += STEP) {
            var x = ShortVector.fromMemorySegment(ShortVector.SPECIES_PREFERRED, a, at, ORDER);
            var y = ShortVector.fromMemorySegment(ShortVector.SPECIES_PREFERRED, b, at, ORDER);
            switch (op) {
                case PRODUCT -> x.mul(y).intoMemorySegment(out, at, ORDER);
                case MIN -> x.min(y).intoMemorySegment(out, at, ORDER);
                case MAX -> x.max(y).intoMemorySegment(out, at, ORDER);
                case BAND -> x.and(y).intoMemorySegment(out, at, ORDER);
                case BOR -> x.or(y).intoMemorySegment(out, at, ORDER);
                case BXOR -> x.lanewise(VectorOperators.XOR, y).intoMemorySegment(out, at, ORDER);
                default -> x.add(y).intoMemorySegment(out, at, ORDER);
            }
        }
    }

    private static void ints(ReduceOp op, MemorySegment a, MemorySegment b, MemorySegment out, long end) {
        for (long at = 0; at < end; at += STEP) {
            var x = IntVector.fromMemorySegment(IntVector.SPECIES_PREFERRED, a, at, ORDER);
            var y = IntVector.fromMemorySegment(IntVector.SPECIES_PREFERRED, b, at, ORDER);
            switch (op) {
                case PRODUCT -> x.mul(y).intoMemorySegment(out, at, ORDER);
                case MIN -> x.min(y).intoMemorySegment(out, at, ORDER);
                case MAX -> x.max(y).intoMemorySegment(out, at, ORDER);
                case BAND -> x.and(y).intoMemorySegment(out, at, ORDER);
                case BOR -> x.or(y).intoMemorySegment(out, at, ORDER);
                case BXOR -> x.lanewise(VectorOperators.XOR, y).intoMemorySegment(out, at, ORDER);
                default -> x.add(y).intoMemorySegment(out, at, ORDER);
            }
        }
    }

    private static void longs(ReduceOp op, MemorySegment a, MemorySegment b, MemorySegment out, long end) {
        for (long at = 0; at < end; at += STEP) {
            var x = LongVector.fromMemorySegment(LongVector.SPECIES_PREFERRED, a, at, ORDER);
            var y = LongVector.fromMemorySegment(LongVector.SPECIES_PREFERRED, b, at, ORDER);
            switch (op) {
                case PRODUCT -> x.mul(y).intoMemorySegment(out, at, ORDER);
                case MIN -> x.min(y).intoMemorySegment(out, at, ORDER);
                case MAX -> x.max(y).intoMemorySegment(out, at, ORDER);
                case BAND -> x.and(y).intoMemorySegment(out, at, ORDER);
                case BOR -> x.or(y).intoMemorySegment(out, at, ORDER);
                case BXOR -> x.lanewise(VectorOperators.XOR, y).intoMemorySegment(out, at, ORDER);
                default -> x.add(y).intoMemorySegment(out, at, ORDER);
            }
        }
    }

    @Override
    public void divide(DType dtype, MemorySegment values, int divisor) {
        long end = values.byteSize() & -STEP;
        for (long at = 0; at < end; at += STEP) {
            if (dtype == DType.FLOAT32) {
                FloatVector.fromMemorySegment(FloatVector.SPECIES_PREFERRED, values, at, ORDER)
                        .div((float) divisor)
                        .intoMemorySegment(values, at, ORDER);
            } else {
                DoubleVector.fromMemorySegment(DoubleVector.SPECIES_PREFERRED, values, at, ORDER)
                        .div(divisor)
                        .intoMemorySegment(values, at, ORDER);
            }
        }
        ScalarKernel.divideFrom(end, dtype, values, divisor);
    }
}
