package io.rankwire.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/** The reference kernel. It also does the tails that do not fill a vector. */
final class ScalarKernel implements Kernel {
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
        switch (dtype) {
            case FLOAT32 -> {
                for (int i = 0; i < bytes; i += Float.BYTES) {
                    float result = of(op, a.get(JAVA_FLOAT_UNALIGNED, aAt + i), b.get(JAVA_FLOAT_UNALIGNED, bAt + i));
                    out.set(JAVA_FLOAT_UNALIGNED, outAt + i, Float.isNaN(result) ? Float.NaN : result);
                }
            }
            case FLOAT64 -> {
                for (int i = 0; i < bytes; i += Double.BYTES) {
                    double result =
                            of(op, a.get(JAVA_DOUBLE_UNALIGNED, aAt + i), b.get(JAVA_DOUBLE_UNALIGNED, bAt + i));
                    out.set(JAVA_DOUBLE_UNALIGNED, outAt + i, Double.isNaN(result) ? Double.NaN : result);
                }
            }
            default -> {
                for (int i = 0; i < bytes; i += dtype.byteSize()) {
                    long result = of(op, Elements.getLong(a, aAt + i, dtype), Elements.getLong(b, bAt + i, dtype));
                    Elements.setBits(out, outAt + i, dtype, result);
                }
            }
        }
    }

    private static float of(Operator op, float a, float b) {
        return switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
    }

    private static double of(Operator op, double a, double b) {
        return switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
    }

    private static long of(Operator op, long a, long b) {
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
    public void divide(Datatype dtype, MemorySegment values, long start, int bytes, int divisor) {
        for (long at = start; at < start + bytes; at += dtype.byteSize()) {
            if (dtype == Datatype.FLOAT32) {
                values.set(JAVA_FLOAT_UNALIGNED, at, values.get(JAVA_FLOAT_UNALIGNED, at) / divisor);
            } else {
                values.set(JAVA_DOUBLE_UNALIGNED, at, values.get(JAVA_DOUBLE_UNALIGNED, at) / divisor);
            }
        }
    }
}
