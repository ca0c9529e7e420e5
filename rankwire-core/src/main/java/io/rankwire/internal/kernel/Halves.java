package io.rankwire.internal.kernel;

import io.rankwire.internal.type.Datatype;

/** Converts 16-bit floats to and from float32. */
final class Halves {
    private Halves() {}

    static void widen(Datatype dtype, short[] halves, float[] floats, int count) {
        if (dtype == Datatype.FLOAT16) {
            for (int i = 0; i < count; i++) {
                floats[i] = Float.float16ToFloat(halves[i]);
            }
        } else {
            for (int i = 0; i < count; i++) {
                floats[i] = Float.intBitsToFloat(halves[i] << 16);
            }
        }
    }

    /** Rounds to the nearest, and a tie to the even neighbour. Any NaN is the canonical one, which rounds to a NaN. */
    static void narrow(Datatype dtype, float[] floats, short[] halves, int count) {
        if (dtype == Datatype.FLOAT16) {
            for (int i = 0; i < count; i++) {
                halves[i] = Float.floatToFloat16(floats[i]);
            }
        } else {
            for (int i = 0; i < count; i++) {
                halves[i] = (short) (roundToBFloat16(Float.floatToRawIntBits(floats[i])) >> 16);
            }
        }
    }

    /** Rounds the bits of a float so that their high half is its bfloat16. */
    static int roundToBFloat16(int bits) {
        return bits + 0x7FFF + ((bits >>> 16) & 1);
    }
}
