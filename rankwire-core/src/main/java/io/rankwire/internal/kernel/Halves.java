package io.rankwire.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;

/**
 * Converts blocks of 16-bit floats to and from float32. The Vector API has no such type, but the compiler turns these loops
 * over arrays into the processor's vector conversions. Not thread-safe.
 */
final class Halves {
    private final short[] halves;
    private final float[] floats;

    Halves(int maxCount) {
        halves = new short[maxCount];
        floats = new float[maxCount];
    }

    void widen(Datatype dtype, MemorySegment from, long fromAt, MemorySegment to, int count) {
        MemorySegment.copy(from, JAVA_SHORT_UNALIGNED, fromAt, halves, 0, count);
        if (dtype == Datatype.FLOAT16) {
            for (int i = 0; i < count; i++) {
                floats[i] = Float.float16ToFloat(halves[i]);
            }
        } else {
            for (int i = 0; i < count; i++) {
                floats[i] = Float.intBitsToFloat(halves[i] << 16);
            }
        }
        MemorySegment.copy(floats, 0, to, JAVA_FLOAT_UNALIGNED, 0, count);
    }

    /** Rounds to the nearest, and a tie to the even neighbour. Any NaN is the canonical one, which rounds to a NaN. */
    void narrow(Datatype dtype, MemorySegment from, long fromAt, MemorySegment to, long toAt, int count) {
        MemorySegment.copy(from, JAVA_FLOAT_UNALIGNED, fromAt, floats, 0, count);
        if (dtype == Datatype.FLOAT16) {
            for (int i = 0; i < count; i++) {
                halves[i] = Float.floatToFloat16(floats[i]);
            }
        } else {
            for (int i = 0; i < count; i++) {
                int bits = Float.floatToRawIntBits(floats[i]);
                halves[i] = (short) ((bits + 0x7FFF + ((bits >>> 16) & 1)) >> 16);
            }
        }
        MemorySegment.copy(halves, 0, to, JAVA_SHORT_UNALIGNED, toAt, count);
    }
}
