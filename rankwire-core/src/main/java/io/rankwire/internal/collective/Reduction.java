package io.rankwire.internal.collective;

import io.rankwire.DType;
import io.rankwire.ReduceOp;
import io.rankwire.internal.memory.Elements;
import java.lang.foreign.MemorySegment;

/** Combines tensors element by element, from the first to the last. 16-bit floats are rounded once, at the end. */
public final class Reduction {
    private Reduction() {}

    public static boolean supports(DType dtype, ReduceOp op) {
        return switch (op) {
            case SUM, PRODUCT, MIN, MAX -> true;
            case AVG -> dtype.isFloatingPoint();
            case BAND, BOR, BXOR -> !dtype.isFloatingPoint();
        };
    }

    /** The output may be one of the inputs. */
    static void combine(DType dtype, ReduceOp op, MemorySegment[] inputs, MemorySegment output) {
        for (long at = 0; at < output.byteSize(); at += dtype.byteSize()) {
            long bits = dtype.isFloatingPoint()
                    ? Elements.bitsOfDouble(combineFloats(dtype, op, inputs, at), dtype)
                    : combineIntegers(dtype, op, inputs, at);
            Elements.setBits(output, at, dtype, bits);
        }
    }

    /** A double has over twice a float's precision, so rounding its result gives exactly what float arithmetic does. */
    private static double combineFloats(DType dtype, ReduceOp op, MemorySegment[] inputs, long at) {
        double result = Elements.getDouble(inputs[0], at, dtype);
        for (int i = 1; i < inputs.length; i++) {
            double value = Elements.getDouble(inputs[i], at, dtype);
            result = switch (op) {
                case PRODUCT -> result * value;
                case MIN -> Math.min(result, value);
                case MAX -> Math.max(result, value);
                default -> result + value;
            };
            result = dtype == DType.FLOAT64 ? result : (float) result;
        }
        return op == ReduceOp.AVG ? result / inputs.length : result;
    }

    private static long combineIntegers(DType dtype, ReduceOp op, MemorySegment[] inputs, long at) {
        long result = Elements.getLong(inputs[0], at, dtype);
        for (int i = 1; i < inputs.length; i++) {
            long value = Elements.getLong(inputs[i], at, dtype);
            result = switch (op) {
                case PRODUCT -> result * value;
                case MIN -> Math.min(result, value);
                case MAX -> Math.max(result, value);
                case BAND -> result & value;
                case BOR -> result | value;
                case BXOR -> result ^ value;
                default -> result + value;
            };
        }
        return dtype == DType.BOOL && result != 0 ? 1 : result;
    }
}
