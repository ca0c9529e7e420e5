package io.rankwire.testing;

import io.rankwire.DType;
import io.rankwire.Tensor;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * Bytes that depend on their position and on a seed, so that a shifted, repeated, stale or foreign chunk shows. They are
 * never zero, so a byte that was not written shows too. Only for tensors of one-byte elements.
 */
public final class Noise {
    /** A prime, so that the runs line up with no chunk of any transport. */
    private static final int RUN = 99_991;

    private static final int STARTS = 1 << 18;
    private static final byte[] TABLE = table();

    private Noise() {}

    /** Allocates a one-dimensional tensor of noise. */
    public static Tensor of(long bytes, long seed) {
        return fill(blank(bytes), seed);
    }

    /** Allocates a tensor of zeros that can receive noise of this size. */
    public static Tensor blank(long bytes) {
        return Tensor.zeros(DType.INT8, bytes);
    }

    public static Tensor fill(Tensor tensor, long seed) {
        for (long at = 0; at < tensor.count(); at += RUN) {
            tensor.copyFrom(TABLE, start(seed, at), at, (int) Math.min(RUN, tensor.count() - at));
        }
        return tensor;
    }

    /** Fails unless the tensor holds the noise of this seed. */
    public static void check(Tensor tensor, long seed) {
        byte[] run = new byte[(int) Math.min(RUN, tensor.count())];
        for (long at = 0; at < tensor.count(); at += RUN) {
            int length = (int) Math.min(RUN, tensor.count() - at);
            int start = start(seed, at);
            tensor.copyTo(at, run, 0, length);
            int wrong = Arrays.mismatch(run, 0, length, TABLE, start, start + length);
            if (wrong >= 0) {
                throw new AssertionError("byte " + (at + wrong) + " of " + tensor + " with seed " + seed + " is "
                        + run[wrong] + ", not " + TABLE[start + wrong]);
            }
        }
    }

    private static int start(long seed, long at) {
        return new SplittableRandom(seed * 1_000_003 + at / RUN).nextInt(STARTS);
    }

    private static byte[] table() {
        byte[] table = new byte[STARTS + RUN];
        new SplittableRandom(1).nextBytes(table);
        for (int i = 0; i < table.length; i++) {
            table[i] = table[i] == 0 ? 1 : table[i];
        }
        return table;
    }
}
