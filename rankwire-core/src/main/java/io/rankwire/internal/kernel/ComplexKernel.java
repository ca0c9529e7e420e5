package io.rankwire.internal.kernel;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Operator;

/** For complex numbers, which are pairs of floats to all but a product. */
final class ComplexKernel extends Kernel {
    private final Kernel parts;

    ComplexKernel(Kernel parts) {
        super(parts.result, parts.operand);
        this.parts = parts;
    }

    @Override
    void apply(Datatype dtype, Operator op, int count) {
        if (op != Operator.PRODUCT) {
            parts.apply(dtype.real(), op, 2 * count);
            return;
        }
        Datatype real = dtype.real();
        for (long re = 0; re < (long) count * dtype.byteSize(); re += dtype.byteSize()) {
            long im = re + real.byteSize();
            double a = Elements.getDouble(result, re, real);
            double b = Elements.getDouble(result, im, real);
            double c = Elements.getDouble(operand, re, real);
            double d = Elements.getDouble(operand, im, real);
            Elements.setBits(result, re, real, Elements.bitsOfDouble(a * c - b * d, real));
            Elements.setBits(result, im, real, Elements.bitsOfDouble(a * d + b * c, real));
        }
    }

    @Override
    void finish(int count, int divisor) {
        parts.finish(2 * count, divisor);
    }
}
