package io.rankwire.internal.kernel;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.os.MissingPages;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Combines any number of inputs, from the first to the last, in blocks that stay in the first-level cache. 16-bit floats
 * are combined as float32. Not thread-safe.
 */
public final class Reducer {
    private static final int BLOCK_BYTES = 8 << 10;

    /** Below this, setting vectors up costs more than they save. */
    private static final int MIN_BLOCK_BYTES = 128;

    private record Scratch(MemorySegment sum, MemorySegment operand, Halves halves) {}

    private @Nullable Scratch scratch;

    // What the present call does to each block.
    private Operator op = Operator.SUM;
    private Datatype inputType = Datatype.FLOAT32;
    private Datatype working = Datatype.FLOAT32;
    private Datatype outputType = Datatype.FLOAT32;
    private int inputCount;
    private int divisor;
    private int perBlock;

    public static boolean supports(Datatype dtype, Operator op) {
        return switch (op) {
            case SUM, PRODUCT, MIN, MAX -> true;
            case AVG -> dtype.isFloatingPoint();
            case BAND, BOR, BXOR -> !dtype.isFloatingPoint();
        };
    }

    /** Returns the type in which partial results are kept. */
    public static Datatype workingType(Datatype dtype) {
        return dtype == Datatype.FLOAT16 || dtype == Datatype.BFLOAT16 ? Datatype.FLOAT32 : dtype;
    }

    /**
     * Combines the inputs into the output, which may be one of them. Each type is the tensor's or its working type.
     *
     * @param divisor what to divide the result by, or 1
     */
    public void combine(
            Operator op,
            Datatype inputType,
            MemorySegment[] inputs,
            Datatype outputType,
            MemorySegment output,
            int divisor) {
        combine(op, inputType, inputs, inputs.length, 0, outputType, output, divisor);
    }

    /** Combines the first few inputs, from an offset on and as far as the output reaches. */
    public void combine(
            Operator op,
            Datatype inputType,
            MemorySegment[] inputs,
            int inputCount,
            long inputOffset,
            Datatype outputType,
            MemorySegment output,
            int divisor) {
        long total = output.byteSize() >> Integer.numberOfTrailingZeros(outputType.byteSize());
        prepare(op, inputType, inputs, inputCount, outputType, divisor, inputOffset, total);
        for (long first = 0; first < total; first += perBlock) {
            combineBlock(
                    inputs, inputOffset + first * inputType.byteSize(), output, first * outputType.byteSize(), (int)
                            Math.min(perBlock, total - first));
        }
    }

    /** Combines the same bytes of all the tensors into one of them, and copies each block to the others while it is hot. */
    public void combineEverywhere(
            Operator op, Datatype dtype, MemorySegment[] tensors, int own, long offset, long bytes, int divisor) {
        long total = bytes / dtype.byteSize();
        prepare(op, dtype, tensors, tensors.length, dtype, divisor, offset, total);
        for (long first = 0; first < total; first += perBlock) {
            long at = offset + first * dtype.byteSize();
            int count = (int) Math.min(perBlock, total - first);
            combineBlock(tensors, at, tensors[own], at, count);
            for (int other = 0; other < tensors.length; other++) {
                if (other != own) {
                    Bytes.copy(tensors[own], at, tensors[other], at, (long) count * dtype.byteSize());
                }
            }
        }
    }

    private void prepare(
            Operator op,
            Datatype inputType,
            MemorySegment[] inputs,
            int inputCount,
            Datatype outputType,
            int divisor,
            long inputOffset,
            long elements) {
        for (int i = 0; i < inputCount; i++) {
            Objects.checkFromIndexSize(inputOffset, elements * inputType.byteSize(), inputs[i].byteSize());
        }
        this.working = workingType(inputType);
        this.op = working == Datatype.BOOL ? logical(op) : op;
        this.inputType = inputType;
        this.outputType = outputType;
        this.inputCount = inputCount;
        this.divisor = divisor;
        this.perBlock = BLOCK_BYTES >> Integer.numberOfTrailingZeros(working.byteSize());
    }

    private void combineBlock(MemorySegment[] inputs, long inAt, MemorySegment out, long outAt, int count) {
        int bytes = count * working.byteSize();
        boolean scalar = bytes < MIN_BLOCK_BYTES;
        Kernel kernel = scalar ? Kernels.SCALAR : Kernels.best();
        boolean direct = outputType == working && inputCount > 1 && (scalar || Bytes.isStable(out));
        boolean usable = isUsable(inputs[0], scalar);
        MemorySegment result = usable ? inputs[0] : load(inputs[0], inAt, scratch().sum, count);
        long resultAt = usable ? inAt : 0;
        for (int i = 1; i < inputCount; i++) {
            usable = isUsable(inputs[i], scalar);
            MemorySegment operand = usable ? inputs[i] : load(inputs[i], inAt, scratch().operand, count);
            boolean last = direct && i == inputCount - 1;
            MemorySegment target = last ? out : scratch().sum;
            long targetAt = last ? outAt : 0;
            kernel.apply(working, op, result, resultAt, operand, usable ? inAt : 0, target, targetAt, bytes);
            result = target;
            resultAt = targetAt;
        }
        if (divisor != 1) {
            kernel.divide(working, result, resultAt, bytes, divisor);
        }
        if (outputType != working) {
            scratch().halves.narrow(outputType, result, resultAt, out, outAt, count);
        } else if (!direct) {
            Bytes.copy(result, resultAt, out, outAt, bytes);
        }
        MissingPages.report();
    }

    private static Operator logical(Operator op) {
        return switch (op) {
            case SUM, MAX -> Operator.BOR;
            case PRODUCT, MIN -> Operator.BAND;
            default -> op;
        };
    }

    /** The vector kernel works on addresses. */
    private boolean isUsable(MemorySegment input, boolean scalar) {
        return inputType == working && (scalar || Bytes.isStable(input));
    }

    /** Puts a block of an input, in the working type, at the start of some scratch memory, and returns that. */
    private MemorySegment load(MemorySegment input, long at, MemorySegment spare, int count) {
        if (inputType != working) {
            scratch().halves.widen(inputType, input, at, spare, count);
        } else {
            Bytes.copy(input, at, spare, 0, (long) count * working.byteSize());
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
