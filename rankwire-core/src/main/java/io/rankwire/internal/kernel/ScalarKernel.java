package io.rankwire.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import io.rankwire.DType;
import io.rankwire.ReduceOp;
import io.rankwire.internal.memory.Elements;
import java.lang.foreign.MemorySegment;

/** The reference kernel. It also does the tails that do not fill a vector. */
final class ScalarKernel implements Kernel {
    @Override
    public void apply(DType dtype, ReduceOp op, MemorySegment a, MemorySegment b, MemorySegment out) {
        applyFrom(0, dtype, op, a, b, out);
    }

    static void applyFrom(long start, DType dtype, ReduceOp op, MemorySegment a, MemorySegment b, MemorySegment out) {
        long end = out.byteSize();
        switch (dtype) {
            case FLOAT32 -> {
                for (long at = start; at < end; at += Float.BYTES) {
                    float result = of(op, a.get(JAVA_FLOAT_UNALIGNED, at), b.get(JAVA_FLOAT_UNALIGNED, at));
                    out.set(JAVA_FLOAT_UNALIGNED, at, Float.isNaN(result) ? Float.NaN : result);
                }
            }
            case FLOAT64 -> {
                for (long at = start; at < end; at += Double.BYTES) {
                    double result = of(op, a.get(JAVA_DOUBLE_UNALIGNED, at), b.get(JAVA_DOUBLE_UNALIGNED, at));
                    out.set(JAVA_DOUBLE_UNALIGNED, at, Double.isNaN(result) ? Double.NaN : result);
                }
            }
            default -> {
                for (long at = start; at < end; at += dtype.byteSize()) {
                    Elements.setBits(
                            out, at, dtype, of(op, Elements.getLong(a, at, dtype), Elements.getLong(b, at, dtype)));
                }
            }
        }
    }

    private static float of(ReduceOp op, float a, float b) {
        return switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
    }

    private static double of(ReduceOp op, double a, double b) {
        return switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
    }

    private static long of(ReduceOp op, long a, long b) {
        return switch (op) {
            case SUM, AVG -> a + b;
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            case BAND -> a & b;
            case BOR -> a | b;
            case BXOR -> a ^ b;
        };
    }

    @Override
    public void divide(DType dtype, MemorySegment values, int divisor) {
        divideFrom(0, dtype, values, divisor);
    }

    static void divideFrom(long start, DType dtype, MemorySegment values, int divisor) {
        for (long at = start; at < values.byteSize(); at += dtype.byteSize()) {
            if (dtype == DType.FLOAT32) {
                values.set(JAVA_FLOAT_UNALIGNED, at, values.get(JAVA_FLOAT_UNALIGNED, at) / divisor);
            } else {
                values.set(JAVA_DOUBLE_UNALIGNED, at, values.get(JAVA_DOUBLE_UNALIGNED, at) / divisor);
            }
        }
    }
}
