package io.rankwire.internal.memory;

/** Scatters the bits of a number. Group identities are derived with it, so all ranks must compute the same. */
public final class Hashing {
    private Hashing() {}

    /** The finaliser of SplitMix64: a bijection in which every input bit affects every output bit. */
    public static long mix(long value) {
        long z = (value ^ (value >>> 30)) * 0xBF58476D1CE4E5B9L;
        z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
        return z ^ (z >>> 31);
    }
}
