package io.rankwire.internal.type;

/** The 8-bit floats, with PyTorch's bits and rounding: to the nearest, and a tie to the even neighbour. */
public enum Float8 {
    /** It has no infinity, so what is too large becomes 448. */
    E4M3(3, -6, 0x7E),

    /** What is too large becomes infinite. */
    E5M2(2, -14, 0x7C);

    private static final int SIGN = 0x80;
    private static final int NAN = 0x7F;

    /** Beyond both ranges. */
    private static final int MAX_EXPONENT = 20;

    private final int fractionBits;
    private final int minExponent;

    /** The highest code that is not NaN. */
    private final int maxCode;

    @SuppressWarnings("ImmutableEnumChecker")
    private final float[] values = new float[2 * SIGN];

    Float8(int fractionBits, int minExponent, int maxCode) {
        this.fractionBits = fractionBits;
        this.minExponent = minExponent;
        this.maxCode = maxCode;
        int one = 1 << fractionBits;
        for (int code = 0; code < SIGN; code++) {
            int binade = Math.max(0, code / one - 1);
            float value = Math.scalb((float) (code - binade * one), minExponent + binade - fractionBits);
            // As in IEEE 754, a highest code with no fraction is infinity.
            values[code] =
                    code > maxCode ? Float.NaN : code == maxCode && code % one == 0 ? Float.POSITIVE_INFINITY : value;
            values[code | SIGN] = Math.copySign(values[code], -1f);
        }
    }

    public static Float8 of(Datatype dtype) {
        return dtype == Datatype.FLOAT8_E4M3 ? E4M3 : E5M2;
    }

    public float toFloat(byte bits) {
        return values[Byte.toUnsignedInt(bits)];
    }

    public byte toBits(float value) {
        int sign = Float.floatToRawIntBits(value) < 0 ? SIGN : 0;
        if (Float.isNaN(value)) {
            return (byte) (sign | NAN);
        }
        int exponent = Math.clamp(Math.getExponent(value), minExponent, MAX_EXPONENT);
        // The steps include the leading bit, so rounding up carries into the exponent by itself.
        double steps = Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
        return (byte) (sign | (int) Math.min(maxCode, ((exponent - minExponent) << fractionBits) + steps));
    }
}
