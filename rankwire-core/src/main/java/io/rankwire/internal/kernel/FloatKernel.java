package io.rankwire.internal.kernel;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/** For float32, and for 16-bit floats, which it widens and narrows. */
sealed class FloatKernel extends Kernel permits BFloat16Kernel, Float8Kernel {
    static final int LENGTH = BLOCK_BYTES / Float.BYTES;

    final float[] x;
    final float[] y;
    private final short[] halves = new short[LENGTH];
    private final MemorySegment halvesMemory = MemorySegment.ofArray(halves);

    FloatKernel() {
        this(new float[LENGTH], new float[LENGTH]);
    }

    private FloatKernel(float[] x, float[] y) {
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
            Halves.widen(dtype, halves, isFirst ? x : y, Math.max(count, FEW));
        }
    }

    @Override
    void apply(Datatype dtype, Operator op, int count) {
        if (count >= FEW) {
            Loops.apply(op, x, y, count);
            return;
        }
        for (int i = 0; i < count; i++) {
            // A double has so many more digits that rounding twice gives the float's own result.
            x[i] = (float) DoubleKernel.apply(op, x[i], y[i]);
        }
    }

    @Override
    void finish(int count, int divisor) {
        if (count < FEW || Loops.mayHoldNaN(x, count)) {
            for (int i = 0; i < count; i++) {
                float quotient = x[i] / divisor;
                x[i] = Float.isNaN(quotient) ? Float.NaN : quotient;
            }
        } else if (divisor != 1) {
            Loops.divide(x, divisor, count);
        }
    }

    @Override
    void store(Datatype dtype, MemorySegment to, long at, int count) {
        if (dtype == Datatype.FLOAT32) {
            super.store(dtype, to, at, count);
        } else {
            Halves.narrow(dtype, x, halves, Math.max(count, FEW));
            Bytes.copy(halvesMemory, 0, to, at, (long) count * Short.BYTES);
        }
    }
}
