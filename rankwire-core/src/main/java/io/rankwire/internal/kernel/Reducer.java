package io.rankwire.internal.kernel;

import io.rankwire.DType;
import io.rankwire.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Combines any number of inputs, from the first to the last, in blocks that stay in the first-level cache. 16-bit floats
 * are combined as float32. Not thread-safe.
 */
public final class Reducer {
    private static final int BLOCK_BYTES = 8 << 10;

    private record Scratch(MemorySegment sum, MemorySegment operand, Halves halves) {}

    private @Nullable Scratch scratch;

    public static boolean supports(DType dtype, ReduceOp op) {
        return switch (op) {
            case SUM, PRODUCT, MIN, MAX -> true;
            case AVG -> dtype.isFloatingPoint();
            case BAND, BOR, BXOR -> !dtype.isFloatingPoint();
        };
    }

    /** Returns the type in which partial results are kept. */
    public static DType workingType(DType dtype) {
        return dtype == DType.FLOAT16 || dtype == DType.BFLOAT16 ? DType.FLOAT32 : dtype;
    }

    /**
     * Combines the inputs into the output, which may be one of them. Each type is the tensor's or its working type.
     *
     * @param divisor what to divide the result by, or 1
     */
    public void combine(
            ReduceOp op, DType inputType, MemorySegment[] inputs, DType outputType, MemorySegment output, int divisor) {
        DType working = workingType(inputType);
        ReduceOp actual = working == DType.BOOL ? logical(op) : op;
        Kernel kernel = Kernels.forSize(output.byteSize());
        if (inputs.length == 2 && inputType == working && outputType == working && divisor == 1) {
            kernel.apply(working, actual, inputs[0], inputs[1], output);
            return;
        }
        Scratch blocks = scratch();
        long total = output.byteSize() / outputType.byteSize();
        long perBlock = BLOCK_BYTES / working.byteSize();
        for (long first = 0; first < total; first += perBlock) {
            long count = Math.min(perBlock, total - first);
            MemorySegment out = slice(output, outputType, first, count);
            MemorySegment sum = slice(blocks.sum, working, 0, count);
            MemorySegment result = load(inputType, slice(inputs[0], inputType, first, count), sum);
            for (int i = 1; i < inputs.length; i++) {
                MemorySegment operand = load(
                        inputType, slice(inputs[i], inputType, first, count), slice(blocks.operand, working, 0, count));
                MemorySegment target = i == inputs.length - 1 && outputType == working ? out : sum;
                kernel.apply(working, actual, result, operand, target);
                result = target;
            }
            if (divisor != 1) {
                kernel.divide(working, result, divisor);
            }
            if (outputType != working) {
                blocks.halves.narrow(outputType, result, out);
            } else if (inputs.length == 1) {
                out.copyFrom(result);
            }
        }
    }

    private static ReduceOp logical(ReduceOp op) {
        return switch (op) {
            case SUM, MAX -> ReduceOp.BOR;
            case PRODUCT, MIN -> ReduceOp.BAND;
            default -> op;
        };
    }

    private static MemorySegment slice(MemorySegment segment, DType dtype, long first, long count) {
        return segment.asSlice(first * dtype.byteSize(), count * dtype.byteSize());
    }

    /** Returns a block in the working type: itself, or widened into the spare. */
    private MemorySegment load(DType dtype, MemorySegment block, MemorySegment spare) {
        if (workingType(dtype) == dtype) {
            return block;
        }
        scratch().halves.widen(dtype, block, spare);
        return spare;
    }

    private Scratch scratch() {
        if (scratch == null) {
            Arena arena = Arena.ofAuto();
            scratch = new Scratch(
                    arena.allocate(BLOCK_BYTES, 64),
                    arena.allocate(BLOCK_BYTES, 64),
                    new Halves(BLOCK_BYTES / Float.BYTES));
        }
        return scratch;
    }
}
