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

    /** Sets {@code y} to infinity, except where {@code x} is NaN. Unlike a test in the loop, that compiles to vector instructions. */
    static void saturate(float[] x, float[] y, int count) {
        for (int i = 0; i < count; i++) {
            y[i] = Math.abs(x[i]) + Float.POSITIVE_INFINITY;
        }
    }

    static void saturate(double[] x, double[] y, int count) {
        for (int i = 0; i < count; i++) {
            y[i] = Math.abs(x[i]) + Double.POSITIVE_INFINITY;
        }
    }

    /** Maps the order of unsigned bytes onto that of signed ones, and back. */
    static void flipSigns(byte[] x, int count) {
        for (int i = 0; i < count; i++) {
            x[i] ^= Byte.MIN_VALUE;
        }
    }
}
