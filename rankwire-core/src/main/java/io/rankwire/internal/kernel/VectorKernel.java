package io.rankwire.internal.kernel;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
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
 *
 * <p>The loops work on addresses, through one constant segment, so that their code does not depend on which kinds of segment
 * the JVM has seen. So the operands must be native memory that stays valid during the call, and the caller
 * checks their bounds.
 */
final class VectorKernel implements Kernel {
    @SuppressWarnings("restricted")
    private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    private static final ByteOrder ORDER = ByteOrder.nativeOrder();
    private static final int STEP = ByteVector.SPECIES_PREFERRED.vectorByteSize();

    @Override
    public void apply(
            Datatype dtype,
            Operator op,
            MemorySegment a,
            long aAt,
            MemorySegment b,
            long bAt,
            MemorySegment out,
            long outAt,
            int bytes) {
        int end = bytes & -STEP;
        long x = a.address() + aAt;
        long y = b.address() + bAt;
        long z = out.address() + outAt;
        switch (dtype) {
            case FLOAT32 -> floats(op, x, y, z, end);
            case FLOAT64 -> doubles(op, x, y, z, end);
            case INT16 -> shorts(op, x, y, z, end);
            case INT32 -> ints(op, x, y, z, end);
            case INT64 -> longs(op, x, y, z, end);
            default -> bytes(op, dtype == Datatype.UINT8 ? Byte.MIN_VALUE : 0, x, y, z, end);
        }
        if (end < bytes) {
            Kernels.SCALAR.apply(dtype, op, a, aAt + end, b, bAt + end, out, outAt + end, bytes - end);
        }
    }

    private static void floats(Operator op, long a, long b, long out, int end) {
        for (int at = 0; at < end; at += STEP) {
            var x = FloatVector.fromMemorySegment(FloatVector.SPECIES_PREFERRED, ALL, a + at, ORDER);
            var y = FloatVector.fromMemorySegment(FloatVector.SPECIES_PREFERRED, ALL, b + at, ORDER);
            switch (op) {
                case PRODUCT -> store(x.mul(y), out + at);
                case MIN -> store(x.min(y), out + at);
                case MAX -> store(x.max(y), out + at);
                default -> store(x.add(y), out + at);
            }
        }
    }

    private static void store(FloatVector result, long address) {
        result.blend(Float.NaN, result.compare(VectorOperators.NE, result)).intoMemorySegment(ALL, address, ORDER);
    }

    private static void doubles(Operator op, long a, long b, long out, int end) {
        for (int at = 0; at < end; at += STEP) {
            var x = DoubleVector.fromMemorySegment(DoubleVector.SPECIES_PREFERRED, ALL, a + at, ORDER);
            var y = DoubleVector.fromMemorySegment(DoubleVector.SPECIES_PREFERRED, ALL, b + at, ORDER);
            switch (op) {
                case PRODUCT -> store(x.mul(y), out + at);
                case MIN -> store(x.min(y), out + at);
                case MAX -> store(x.max(y), out + at);
                default -> store(x.add(y), out + at);
            }
        }
    }

    private static void store(DoubleVector result, long address) {
        result.blend(Double.NaN, result.compare(VectorOperators.NE, result)).intoMemorySegment(ALL, address, ORDER);
    }

    /** Adding the bias maps the order of unsigned bytes onto that of signed ones, and adding it again maps it back. */
    private static void bytes(Operator op, byte bias, long a, long b, long out, int end) {
        for (int at = 0; at < end; at += STEP) {
            var x = ByteVector.fromMemorySegment(ByteVector.SPECIES_PREFERRED, ALL, a + at, ORDER);
            var y = ByteVector.fromMemorySegment(ByteVector.SPECIES_PREFERRED, ALL, b + at, ORDER);
            switch (op) {
                case PRODUCT -> x.mul(y).intoMemorySegment(ALL, out + at, ORDER);
                case MIN -> x.add(bias).min(y.add(bias)).add(bias).intoMemorySegment(ALL, out + at, ORDER);
                case MAX -> x.add(bias).max(y.add(bias)).add(bias).intoMemorySegment(ALL, out + at, ORDER);
                case BAND -> x.and(y).intoMemorySegment(ALL, out + at, ORDER);
                case BOR -> x.or(y).intoMemorySegment(ALL, out + at, ORDER);
                case BXOR -> x.lanewise(VectorOperators.XOR, y).intoMemorySegment(ALL, out + at, ORDER);
                default -> x.add(y).intoMemorySegment(ALL, out + at, ORDER);
            }
        }
    }

    private static void shorts(Operator op, long a, long b, long out, int end) {
        for (int at = 0; at < end; at += STEP) {
            var x = ShortVector.fromMemorySegment(ShortVector.SPECIES_PREFERRED, ALL, a + at, ORDER);
            var y = ShortVector.fromMemorySegment(ShortVector.SPECIES_PREFERRED, ALL, b + at, ORDER);
            switch (op) {
                case PRODUCT -> x.mul(y).intoMemorySegment(ALL, out + at, ORDER);
                case MIN -> x.min(y).intoMemorySegment(ALL, out + at, ORDER);
                case MAX -> x.max(y).intoMemorySegment(ALL, out + at, ORDER);
                case BAND -> x.and(y).intoMemorySegment(ALL, out + at, ORDER);
                case BOR -> x.or(y).intoMemorySegment(ALL, out + at, ORDER);
                case BXOR -> x.lanewise(VectorOperators.XOR, y).intoMemorySegment(ALL, out + at, ORDER);
                default -> x.add(y).intoMemorySegment(ALL, out + at, ORDER);
            }
        }
    }

    private static void ints(Operator op, long a, long b, long out, int end) {
        for (int at = 0; at < end; at += STEP) {
            var x = IntVector.fromMemorySegment(IntVector.SPECIES_PREFERRED, ALL, a + at, ORDER);
            var y = IntVector.fromMemorySegment(IntVector.SPECIES_PREFERRED, ALL, b + at, ORDER);
            switch (op) {
                case PRODUCT -> x.mul(y).intoMemorySegment(ALL, out + at, ORDER);
                case MIN -> x.min(y).intoMemorySegment(ALL, out + at, ORDER);
                case MAX -> x.max(y).intoMemorySegment(ALL, out + at, ORDER);
                case BAND -> x.and(y).intoMemorySegment(ALL, out + at, ORDER);
                case BOR -> x.or(y).intoMemorySegment(ALL, out + at, ORDER);
                case BXOR -> x.lanewise(VectorOperators.XOR, y).intoMemorySegment(ALL, out + at, ORDER);
                default -> x.add(y).intoMemorySegment(ALL, out + at, ORDER);
            }
        }
    }

    private static void longs(Operator op, long a, long b, long out, int end) {
        for (int at = 0; at < end; at += STEP) {
            var x = LongVector.fromMemorySegment(LongVector.SPECIES_PREFERRED, ALL, a + at, ORDER);
            var y = LongVector.fromMemorySegment(LongVector.SPECIES_PREFERRED, ALL, b + at, ORDER);
            switch (op) {
                case PRODUCT -> x.mul(y).intoMemorySegment(ALL, out + at, ORDER);
                case MIN -> x.min(y).intoMemorySegment(ALL, out + at, ORDER);
                case MAX -> x.max(y).intoMemorySegment(ALL, out + at, ORDER);
                case BAND -> x.and(y).intoMemorySegment(ALL, out + at, ORDER);
                case BOR -> x.or(y).intoMemorySegment(ALL, out + at, ORDER);
                case BXOR -> x.lanewise(VectorOperators.XOR, y).intoMemorySegment(ALL, out + at, ORDER);
                default -> x.add(y).intoMemorySegment(ALL, out + at, ORDER);
            }
        }
    }

    @Override
    public void divide(Datatype dtype, MemorySegment values, long offset, int bytes, int divisor) {
        long start = values.address() + offset;
        int end = bytes & -STEP;
        for (int at = 0; at < end; at += STEP) {
            if (dtype == Datatype.FLOAT32) {
                FloatVector.fromMemorySegment(FloatVector.SPECIES_PREFERRED, ALL, start + at, ORDER)
                        .div((float) divisor)
                        .intoMemorySegment(ALL, start + at, ORDER);
            } else {
                DoubleVector.fromMemorySegment(DoubleVector.SPECIES_PREFERRED, ALL, start + at, ORDER)
                        .div(divisor)
                        .intoMemorySegment(ALL, start + at, ORDER);
            }
        }
        Kernels.SCALAR.divide(dtype, values, offset + end, bytes - end, divisor);
    }
}
