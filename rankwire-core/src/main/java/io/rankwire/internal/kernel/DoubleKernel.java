package io.rankwire.internal.kernel;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/** For float64. */
final class DoubleKernel extends Kernel {
    private static final int LENGTH = BLOCK_BYTES / Double.BYTES;

    private final double[] x;
    private final double[] y;

    DoubleKernel() {
        this(new double[LENGTH], new double[LENGTH]);
    }

    private DoubleKernel(double[] x, double[] y) {
        super(MemorySegment.ofArray(x), MemorySegment.ofArray(y));
        this.x = x;
        this.y = y;
    }

    @Override
    void apply(Datatype dtype, Operator op, int count) {
        if (count >= FEW) {
            Loops.apply(op, x, y, count);
            return;
        }
        for (int i = 0; i < count; i++) {
            x[i] = apply(op, x[i], y[i]);
        }
    }

    static double apply(Operator op, double a, double b) {
        return switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
    }

    @Override
    void finish(int count, int divisor) {
        if (count < FEW || Loops.mayHoldNaN(x, count)) {
            for (int i = 0; i < count; i++) {
                double quotient = x[i] / divisor;
                x[i] = Double.isNaN(quotient) ? Double.NaN : quotient;
            }
        } else if (divisor != 1) {
            Loops.divide(x, divisor, count);
        }
    }
}
