package io.rankwire.gloo.internal.schedule;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.rankwire.internal.kernel.Reducer;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/**
 * Combines elements to the bits that PyTorch gets. That is the core's arithmetic, two inputs at a time, with two exceptions.
 * Booleans are combined as bytes. A minimum or maximum keeps the rank's own value unless the other compares beyond it, so
 * neither NaN nor the sign of zero has a rule of its own. Not thread-safe.
 */
final class Arithmetic {
    private final Reducer reducer;

    Arithmetic(Reducer reducer) {
        this.reducer = reducer;
    }

    /** Returns the type between whose elements a tensor may be cut. PyTorch adds complex numbers as floats, and multiplies none. */
    static Datatype unit(Datatype dtype, Operator op) {
        return op == Operator.PRODUCT ? dtype : dtype.real();
    }

    /** Computes {@code out = own op other}. The output may be {@code own}. */
    void combine(Operator op, Datatype dtype, MemorySegment own, MemorySegment other, MemorySegment out) {
        if (!dtype.isFloatingPoint() || dtype.byteSize() == 1 || (op != Operator.MIN && op != Operator.MAX)) {
            Datatype type = dtype == Datatype.BOOL ? Datatype.UINT8 : unit(dtype, op);
            reducer.combine(op, type, new MemorySegment[] {own, other}, type, out, 1);
            return;
        }
        boolean least = op == Operator.MIN;
        switch (dtype) {
            case FLOAT32 -> selectFloats(least, own, other, out);
            case FLOAT64 -> selectDoubles(least, own, other, out);
            default -> selectHalves(least, dtype, own, other, out);
        }
    }

    void divide(Datatype dtype, MemorySegment values, int divisor) {
        reducer.combine(Operator.AVG, dtype.real(), new MemorySegment[] {values}, dtype.real(), values, divisor);
    }

    private static void selectFloats(boolean least, MemorySegment own, MemorySegment other, MemorySegment out) {
        for (long at = 0; at < out.byteSize(); at += Float.BYTES) {
            float a = own.get(JAVA_FLOAT_UNALIGNED, at);
            float b = other.get(JAVA_FLOAT_UNALIGNED, at);
            out.set(JAVA_FLOAT_UNALIGNED, at, (least ? b < a : a < b) ? b : a);
        }
    }

    private static void selectDoubles(boolean least, MemorySegment own, MemorySegment other, MemorySegment out) {
        for (long at = 0; at < out.byteSize(); at += Double.BYTES) {
            double a = own.get(JAVA_DOUBLE_UNALIGNED, at);
            double b = other.get(JAVA_DOUBLE_UNALIGNED, at);
            out.set(JAVA_DOUBLE_UNALIGNED, at, (least ? b < a : a < b) ? b : a);
        }
    }

    private static void selectHalves(
            boolean least, Datatype dtype, MemorySegment own, MemorySegment other, MemorySegment out) {
        for (long at = 0; at < out.byteSize(); at += Short.BYTES) {
            double a = Elements.getDouble(own, at, dtype);
            double b = Elements.getDouble(other, at, dtype);
            out.set(JAVA_SHORT_UNALIGNED, at, ((least ? b < a : a < b) ? other : own).get(JAVA_SHORT_UNALIGNED, at));
        }
    }
}
