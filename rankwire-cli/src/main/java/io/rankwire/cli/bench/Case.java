package io.rankwire.cli.bench;

import io.rankwire.DType;

/**
 * One row of the report.
 *
 * @param count the elements of the largest tensor that a rank handles
 */
record Case(Operation operation, Memory memory, DType dtype, long count) {
    private static final int WINDOW_MESSAGES = 64;
    private static final long WINDOW_BYTES = 64L << 20;

    /** Returns the case nearest to a size: of floats if it is a whole number of them, and of whole parts. */
    static Case of(Operation operation, Memory memory, long bytes, int ranks) {
        if (operation == Operation.BARRIER) {
            return new Case(operation, Memory.ALLOCATED, DType.FLOAT32, 0);
        }
        DType dtype = bytes % Float.BYTES == 0 ? DType.FLOAT32 : DType.UINT8;
        long count = dtype == DType.FLOAT32 ? bytes / Float.BYTES : bytes;
        if (operation.hasParts() && count > 0) {
            count = Math.max(1, count / ranks) * ranks;
        }
        if (memory == Memory.WRAPPED && count > Memory.MAX_ARRAY_LENGTH) {
            throw new BenchException(Sizes.format(bytes) + " does not fit in an array; use --memory allocated");
        }
        return new Case(operation, memory, dtype, count);
    }

    long bytes() {
        return dtype == DType.FLOAT32 ? count * Float.BYTES : count;
    }

    /** Returns the number by which the time of a step is divided in the report. */
    int operationsPerStep() {
        return switch (operation) {
            case PINGPONG -> 2;
            case WINDOW -> Math.clamp(WINDOW_BYTES / Math.max(1, bytes()), 1, WINDOW_MESSAGES);
            default -> 1;
        };
    }

    @Override
    public String toString() {
        return operation == Operation.BARRIER ? "barrier" : operation + " " + Sizes.format(bytes()) + " " + memory;
    }
}
