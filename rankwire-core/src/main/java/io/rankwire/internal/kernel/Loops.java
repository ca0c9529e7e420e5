package io.rankwire.internal.kernel;

import io.rankwire.internal.type.Operator;

/**
 * Computes {@code x = x op y}, where {@code AVG} adds. The compiler turns these loops into vector instructions, because both
 * arrays have the same index. Until it has, they are far quicker than code for the Vector API or for memory segments.
 */
final class Loops {
    private Loops() {}

    static void apply(Operator op, float[] x, float[] y, int count) {
        switch (op) {
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] * y[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.max(x[i], y[i]);
                }
            }
            default -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] + y[i];
                }
            }
        }
    }

    static void apply(Operator op, double[] x, double[] y, int count) {
        switch (op) {
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] * y[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.max(x[i], y[i]);
                }
            }
            default -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] + y[i];
                }
            }
        }
    }

    static void apply(Operator op, long[] x, long[] y, int count) {
        switch (op) {
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] * y[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.max(x[i], y[i]);
                }
            }
            default -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] + y[i];
                }
            }
        }
    }

    static void apply(Operator op, int[] x, int[] y, int count) {
        switch (op) {
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] * y[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.max(x[i], y[i]);
                }
            }
            default -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] + y[i];
                }
            }
        }
    }

    static void apply(Operator op, short[] x, short[] y, int count) {
        switch (op) {
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (short) (x[i] * y[i]);
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (short) Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (short) Math.max(x[i], y[i]);
                }
            }
            default -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (short) (x[i] + y[i]);
                }
            }
        }
    }

    static void apply(Operator op, byte[] x, byte[] y, int count) {
        switch (op) {
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) (x[i] * y[i]);
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) Math.max(x[i], y[i]);
                }
            }
            default -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) (x[i] + y[i]);
                }
            }
        }
    }

    static void applyBitwise(Operator op, long[] x, long[] y, int count) {
        switch (op) {
            case BAND -> {
                for (int i = 0; i < count; i++) {
                    x[i] &= y[i];
                }
            }
            case BOR -> {
                for (int i = 0; i < count; i++) {
                    x[i] |= y[i];
                }
            }
            default -> {
                for (int i = 0; i < count; i++) {
                    x[i] ^= y[i];
                }
            }
        }
    }

    static void divide(float[] x, float divisor, int count) {
        for (int i = 0; i < count; i++) {
            x[i] /= divisor;
        }
    }

    static void divide(double[] x, double divisor, int count) {
        for (int i = 0; i < count; i++) {
            x[i] /= divisor;
        }
    }

    /**
     * Returns false only if none of six or more elements is NaN. Unlike a test in the loop, this compiles to vector instructions: a
     * NaN survives each sum, and is then the only value that becomes the integer 0. So does a sum of opposite infinities.
     */
    static boolean mayHoldNaN(float[] x, int count) {
        int quarter = (count + 3) / 4;
        int least = 1;
        for (int i = 0; i < quarter; i++) {
            float sum = x[i] + x[quarter + i] + x[2 * quarter + i] + x[count - quarter + i];
            least = Math.min(least, (int) (Math.abs(sum) + 1));
        }
        return least == 0;
    }

    static boolean mayHoldNaN(double[] x, int count) {
        int quarter = (count + 3) / 4;
        int least = 1;
        for (int i = 0; i < quarter; i++) {
            double sum = x[i] + x[quarter + i] + x[2 * quarter + i] + x[count - quarter + i];
            least = Math.min(least, (int) (Math.abs(sum) + 1));
        }
        return least == 0;
    }

    /** Maps the order of unsigned bytes onto that of signed ones, and back. */
    static void flipSigns(byte[] x, int count) {
        for (int i = 0; i < count; i++) {
            x[i] ^= Byte.MIN_VALUE;
        }
    }

    /** Sets each byte that is not 0 to 1. */
    static void toTruthValues(long[] x, int count) {
        long low = 0x7F7F_7F7F_7F7F_7F7FL;
        for (int i = 0; i < count; i++) {
            x[i] = ((x[i] | ((x[i] & low) + low)) & ~low) >>> 7;
        }
    }
}
