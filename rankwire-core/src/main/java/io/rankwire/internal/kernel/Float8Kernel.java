package io.rankwire.internal.kernel;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Float8;
import java.lang.foreign.MemorySegment;

/** For 8-bit floats, which it widens and narrows. One side may be float32. */
final class Float8Kernel extends FloatKernel {
    private final byte[] bits = new byte[LENGTH];
    private final MemorySegment bitsMemory = MemorySegment.ofArray(bits);

    @Override
    void load(Datatype dtype, MemorySegment from, long at, int count, boolean isFirst) {
        if (dtype == Datatype.FLOAT32) {
            super.load(dtype, from, at, count, isFirst);
            return;
        }
        Bytes.copy(from, at, bitsMemory, 0, count);
        Float8 format = Float8.of(dtype);
        float[] floats = isFirst ? x : y;
        for (int i = 0; i < count; i++) {
            floats[i] = format.toFloat(bits[i]);
        }
    }

    @Override
    void store(Datatype dtype, MemorySegment to, long at, int count) {
        if (dtype == Datatype.FLOAT32) {
            super.store(dtype, to, at, count);
            return;
        }
        Float8 format = Float8.of(dtype);
        for (int i = 0; i < count; i++) {
            bits[i] = format.toBits(x[i]);
        }
        Bytes.copy(bitsMemory, 0, to, at, count);
    }
}
