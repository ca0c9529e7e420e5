package io.rankwire.internal.kernel;

import io.rankwire.DType;
import io.rankwire.ReduceOp;
import io.rankwire.internal.memory.Bytes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Combines any number of inputs, from the first to the last, in blocks that stay in the first-level cache. 16-bit floats
 * are combined as float32. Not thread-safe.
 */
public final class Reducer {
    private static final int BLOCK_BYTES = 8 << 10;

    /** Below this, setting vectors up costs more than they save. */
    private static final int MIN_BLOCK_BYTES = 128;

    private static final MemorySegment.Scope FOREVER = MemorySegment.NULL.scope();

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
        boolean plain = inputs.length == 2 && inputType == working && outputType == working && divisor == 1;
        if (plain && output.byteSize() < MIN_BLOCK_BYTES) {
            Kernels.SCALAR.apply(working, actual, inputs[0], inputs[1], output);
            return;
        }
        long total = output.byteSize() / outputType.byteSize();
        long perBlock = BLOCK_BYTES / working.byteSize();
        for (long first = 0; first < total; first += perBlock) {
            long count = Math.min(perBlock, total - first);
            combineBlock(
                    actual,
                    inputType,
                    inputs,
                    first,
                    count,
                    outputType,
                    slice(output, outputType, first, count),
                    divisor);
        }
    }

    private void combineBlock(
            ReduceOp op,
            DType inputType,
            MemorySegment[] inputs,
            long first,
            long count,
            DType outputType,
            MemorySegment out,
            int divisor) {
        DType working = workingType(inputType);
        Scratch blocks = scratch();
        MemorySegment sum = slice(blocks.sum, working, 0, count);
        MemorySegment spare = slice(blocks.operand, working, 0, count);
        Kernel kernel = sum.byteSize() < MIN_BLOCK_BYTES ? Kernels.SCALAR : Kernels.best();
        boolean direct = outputType == working && isStable(out) && inputs.length > 1;
        MemorySegment result = load(inputType, slice(inputs[0], inputType, first, count), sum);
        for (int i = 1; i < inputs.length; i++) {
            MemorySegment target = direct && i == inputs.length - 1 ? out : sum;
            kernel.apply(
                    working, op, result, load(inputType, slice(inputs[i], inputType, first, count), spare), target);
            result = target;
        }
        if (divisor != 1) {
            kernel.divide(working, result, divisor);
        }
        if (outputType != working) {
            blocks.halves.narrow(outputType, result, out);
        } else if (!direct) {
            Bytes.copy(result, 0, out, 0, out.byteSize());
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

    /** Returns whether a kernel may use the memory's address: it is native, and no arena can close it meanwhile. */
    private static boolean isStable(MemorySegment memory) {
        return memory.isNative() && memory.scope().equals(FOREVER);
    }

    /** Returns a block as stable memory of the working type: itself, or else the spare. */
    private MemorySegment load(DType dtype, MemorySegment block, MemorySegment spare) {
        if (workingType(dtype) != dtype) {
            scratch().halves.widen(dtype, block, spare);
        } else if (!isStable(block)) {
            Bytes.copy(block, 0, spare, 0, block.byteSize());
        } else {
            return block;
        }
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
