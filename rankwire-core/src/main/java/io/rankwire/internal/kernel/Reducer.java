package io.rankwire.internal.kernel;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.Map;

/**
 * Combines any number of inputs, from the first to the last, in blocks that stay in the cache. Narrower floats
 * are combined as float32. Not thread-safe.
 */
public final class Reducer {
    private final Map<Datatype, Kernel> kernels = new EnumMap<>(Datatype.class);

    public static boolean supports(Datatype dtype, Operator op) {
        return switch (op) {
            case SUM, PRODUCT -> true;
            case MIN, MAX -> !dtype.isComplex();
            case AVG -> dtype.real().isFloatingPoint();
            case BAND, BOR, BXOR -> !dtype.real().isFloatingPoint();
        };
    }

    /** Returns the type in which partial results are kept. */
    public static Datatype workingType(Datatype dtype) {
        return dtype.isNarrowFloat() ? Datatype.FLOAT32 : dtype;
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
    @NotInlined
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

        int perBlock = perBlock(inputType);
        for (long first = 0; first < total; first += perBlock) {
            int count = (int) Math.min(perBlock, total - first);
            Kernel kernel = kernel(op, inputType, outputType, count);
            long at = inputOffset + first * inputType.byteSize();
            for (int i = 0; i < inputCount; i++) {
                kernel.take(effective(op, inputType), inputType, inputs[i], at, count, i == 0);
            }
            kernel.finish(count, divisor);
            kernel.store(outputType, output, first * outputType.byteSize(), count);
        }
    }

    /** Combines the same bytes of all the tensors, and stores each block in all of them while it is hot. */
    @NotInlined
    public void combineEverywhere(Operator op, Datatype dtype, Span[] tensors, long offset, long bytes, int divisor) {
        long total = bytes / dtype.byteSize();
        int perBlock = perBlock(dtype);
        for (long first = 0; first < total; first += perBlock) {
            long at = offset + first * dtype.byteSize();
            int count = (int) Math.min(perBlock, total - first);
            Kernel kernel = kernel(op, dtype, dtype, count);
            for (int i = 0; i < tensors.length; i++) {
                kernel.take(effective(op, dtype), dtype, tensors[i].memory(), tensors[i].offset() + at, count, i == 0);
            }
            kernel.finish(count, divisor);
            for (Span tensor : tensors) {
                kernel.store(dtype, tensor.memory(), tensor.offset() + at, count);
            }
        }
    }

    private Kernel kernel(Operator op, Datatype inputType, Datatype outputType, int count) {
        Datatype working = effective(op, inputType).isBitwise() ? Datatype.INT64 : workingType(inputType);
        if (inputType == Datatype.BFLOAT16 && outputType == inputType && BFloat16Kernel.suits(count)) {
            working = inputType;
        } else if (working == Datatype.FLOAT32 && (inputType.byteSize() == 1 || outputType.byteSize() == 1)) {
            working = Datatype.FLOAT8_E4M3;
        }
        Kernel kernel = kernels.get(working);
        return kernel != null ? kernel : kernels.computeIfAbsent(working, Kernel::of);
    }

    private static int perBlock(Datatype dtype) {
        return Kernel.BLOCK_BYTES
                >> Integer.numberOfTrailingZeros(workingType(dtype).byteSize());
    }

    private static Operator effective(Operator op, Datatype dtype) {
        if (dtype != Datatype.BOOL || op.isBitwise()) {
            return op;
        }
        return op == Operator.SUM || op == Operator.MAX ? Operator.BOR : Operator.BAND;
    }
}
