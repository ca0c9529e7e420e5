package io.rankwire.internal.kernel;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Two arrays, in which one block of a reduction is combined. Not thread-safe. */
abstract sealed class Kernel {
    /** Long enough for the processor to fetch ahead of a copy, and short enough for its second-level cache. */
    static final int BLOCK_BYTES = 64 << 10;

    private final MemorySegment result;
    private final MemorySegment operand;

    Kernel(MemorySegment result, MemorySegment operand) {
        this.result = result;
        this.operand = operand;
    }

    /** Takes a block of the first input, or of a later one. */
    void load(Datatype dtype, MemorySegment from, long at, int count, boolean isFirst) {
        Bytes.copy(from, at, isFirst ? result : operand, 0, (long) count * dtype.byteSize());
    }

    /** Combines the block that was loaded last into the result. */
    abstract void apply(Datatype dtype, Operator op, int count);

    /** Divides the result. Any NaN becomes Java's canonical one, since which operand's NaN survives depends on the compiler. */
    void finish(int count, int divisor) {}

    void store(Datatype dtype, MemorySegment to, long at, int count) {
        Bytes.copy(result, 0, to, at, (long) count * dtype.byteSize());
    }

    /** Also takes 16-bit floats, which it widens and narrows. */
    static final class Floats extends Kernel {
        private static final float[] ZEROS = new float[BLOCK_BYTES / Float.BYTES];
        private final float[] x;
        private final float[] y;
        private final short[] halves = new short[ZEROS.length];
        private final MemorySegment halvesMemory = MemorySegment.ofArray(halves);

        Floats() {
            this(ZEROS.clone(), ZEROS.clone());
        }

        private Floats(float[] x, float[] y) {
            super(MemorySegment.ofArray(x), MemorySegment.ofArray(y));
            this.x = x;
            this.y = y;
        }

        @Override
        void load(Datatype dtype, MemorySegment from, long at, int count, boolean isFirst) {
            if (dtype == Datatype.FLOAT32) {
                super.load(dtype, from, at, count, isFirst);
            } else {
                Bytes.copy(from, at, halvesMemory, 0, (long) count * Short.BYTES);
                Halves.widen(dtype, halves, isFirst ? x : y, count);
            }
        }

        @Override
        void apply(Datatype dtype, Operator op, int count) {
            Loops.apply(op, x, y, count);
        }

        @Override
        void finish(int count, int divisor) {
            if (divisor != 1) {
                for (int i = 0; i < count; i++) {
                    x[i] /= divisor;
                }
            }
            // This is +0 unless an element is NaN or infinite. Unlike a test in the loop, it compiles to vector
            // instructions.
            for (int i = 0; i < count; i++) {
                y[i] = x[i] * 0 + 0;
            }
            if (!Arrays.equals(y, 0, count, ZEROS, 0, count)) {
                for (int i = 0; i < count; i++) {
                    x[i] = Float.isNaN(x[i]) ? Float.NaN : x[i];
                }
            }
        }

        @Override
        void store(Datatype dtype, MemorySegment to, long at, int count) {
            if (dtype == Datatype.FLOAT32) {
                super.store(dtype, to, at, count);
            } else {
                Halves.narrow(dtype, x, halves, count);
                Bytes.copy(halvesMemory, 0, to, at, (long) count * Short.BYTES);
            }
        }
    }

    static final class Doubles extends Kernel {
        private static final double[] ZEROS = new double[BLOCK_BYTES / Double.BYTES];
        private final double[] x;
        private final double[] y;

        Doubles() {
            this(ZEROS.clone(), ZEROS.clone());
        }

        private Doubles(double[] x, double[] y) {
            super(MemorySegment.ofArray(x), MemorySegment.ofArray(y));
            this.x = x;
            this.y = y;
        }

        @Override
        void apply(Datatype dtype, Operator op, int count) {
            Loops.apply(op, x, y, count);
        }

        @Override
        void finish(int count, int divisor) {
            if (divisor != 1) {
                for (int i = 0; i < count; i++) {
                    x[i] /= divisor;
                }
            }
            // This is +0 unless an element is NaN or infinite. Unlike a test in the loop, it compiles to vector
            // instructions.
            for (int i = 0; i < count; i++) {
                y[i] = x[i] * 0 + 0;
            }
            if (!Arrays.equals(y, 0, count, ZEROS, 0, count)) {
                for (int i = 0; i < count; i++) {
                    x[i] = Double.isNaN(x[i]) ? Double.NaN : x[i];
                }
            }
        }
    }

    /** For each integer dtype, and for the bitwise operators, which treat any as {@code long}s. */
    static final class Integers<A> extends Kernel {
        private final A x;
        private final A y;

        Integers(IntFunction<A> arrays, int elementBytes, Function<A, MemorySegment> memory) {
            this(arrays.apply(BLOCK_BYTES / elementBytes), arrays.apply(BLOCK_BYTES / elementBytes), memory);
        }

        private Integers(A x, A y, Function<A, MemorySegment> memory) {
            super(memory.apply(x), memory.apply(y));
            this.x = x;
            this.y = y;
        }

        @Override
        void apply(Datatype dtype, Operator op, int count) {
            if (op.isBitwise()) {
                Loops.applyBitwise(op, (long[]) x, (long[]) y, Math.ceilDiv(count * dtype.byteSize(), Long.BYTES));
                return;
            }
            switch (dtype) {
                case INT64 -> Loops.apply(op, (long[]) x, (long[]) y, count);
                case INT32 -> Loops.apply(op, (int[]) x, (int[]) y, count);
                case INT16 -> Loops.apply(op, (short[]) x, (short[]) y, count);
                default ->
                    applyToBytes(op, dtype == Datatype.UINT8 && (op == Operator.MIN || op == Operator.MAX), count);
            }
        }

        private void applyToBytes(Operator op, boolean ordersUnsigned, int count) {
            if (ordersUnsigned) {
                Loops.flipSigns((byte[]) x, count);
                Loops.flipSigns((byte[]) y, count);
            }
            Loops.apply(op, (byte[]) x, (byte[]) y, count);
            if (ordersUnsigned) {
                Loops.flipSigns((byte[]) x, count);
            }
        }
    }

    /** Returns a new one for a working type. */
    static Kernel of(Datatype working) {
        return switch (working) {
            case FLOAT32 -> new Floats();
            case FLOAT64 -> new Doubles();
            case INT64 -> new Integers<>(long[]::new, Long.BYTES, MemorySegment::ofArray);
            case INT32 -> new Integers<>(int[]::new, Integer.BYTES, MemorySegment::ofArray);
            case INT16 -> new Integers<>(short[]::new, Short.BYTES, MemorySegment::ofArray);
            default -> new Integers<>(byte[]::new, Byte.BYTES, MemorySegment::ofArray);
        };
    }
}
