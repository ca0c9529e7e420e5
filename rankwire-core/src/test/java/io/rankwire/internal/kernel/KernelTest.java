package io.rankwire.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.ReduceOp;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Operator;
import io.rankwire.testing.CollectiveTrial;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class KernelTest {
    private static final double[] SPECIAL = {
        0.0, -0.0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Float.MIN_VALUE, Double.MIN_VALUE
    };

    private final SplittableRandom random = new SplittableRandom(1);

    /** Random bits, which among floats include NaNs with all sorts of payloads, at an odd address. */
    private MemorySegment operand(Datatype dtype, int count) {
        byte[] bytes = new byte[count * dtype.byteSize() + 1];
        random.nextBytes(bytes);
        MemorySegment segment =
                Arena.ofAuto().allocateFrom(ValueLayout.JAVA_BYTE, bytes).asSlice(1);
        for (long i = 0; i < count && dtype.isFloatingPoint(); i += random.nextInt(1, 4)) {
            long bits = random.nextInt(4) == 0
                    ? -1 - random.nextInt(1000)
                    : Elements.bitsOfDouble(SPECIAL[random.nextInt(SPECIAL.length)], dtype);
            Elements.setBits(segment, i * dtype.byteSize(), dtype, bits);
        }
        return segment;
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT32", "FLOAT64", "INT8", "UINT8", "INT16", "INT32", "INT64"})
    void theLoopsGiveTheBitsOfSingleElements(Datatype dtype) {
        Reducer reducer = new Reducer();
        // Enough rounds for the compiler to turn the loops into vector instructions.
        for (int round = 0; round < 1500; round++) {
            int count = round % 2 == 0 ? round % 150 : round % 100 == 1 ? 70_000 + round : 2000 + round;
            MemorySegment a = operand(dtype, count);
            MemorySegment b = operand(dtype, count);
            MemorySegment expected = operand(dtype, count);
            Operator op = List.of(Operator.values()).get(random.nextInt(Operator.values().length));
            if (Reducer.supports(dtype, op)) {
                int divisor = op == Operator.AVG ? 3 : 1;
                for (long at = 0; at < a.byteSize(); at += dtype.byteSize()) {
                    Elements.setBits(
                            expected,
                            at,
                            dtype,
                            dtype.isFloatingPoint()
                                    ? bits(
                                            op,
                                            dtype,
                                            Elements.getDouble(a, at, dtype),
                                            Elements.getDouble(b, at, dtype),
                                            divisor)
                                    : CollectiveTrial.combine(
                                            ReduceOp.valueOf(op.name()),
                                            Elements.getLong(a, at, dtype),
                                            Elements.getLong(b, at, dtype)));
                }
                reducer.combine(op, dtype, new MemorySegment[] {a, b}, dtype, a, divisor);
                assertThat(a.mismatch(expected)).as("%s of %d", op, count).isEqualTo(-1);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT32", "FLOAT64"})
    void aLoneNaNBecomesTheCanonicalOneWhereverItIs(Datatype dtype) {
        Reducer reducer = new Reducer();
        long canonical = Elements.bitsOfDouble(Double.NaN, dtype);
        for (int count : new int[] {64, 65, 66, 67, 1023, 2048, 2113}) {
            MemorySegment sums = MemorySegment.ofArray(new byte[count * dtype.byteSize()]);
            MemorySegment expected = MemorySegment.ofArray(new byte[count * dtype.byteSize()]);
            for (long at = 0; at < sums.byteSize(); at += dtype.byteSize()) {
                Elements.setBits(sums.fill((byte) 0), at, dtype, -1);
                Elements.setBits(expected.fill((byte) 0), at, dtype, canonical);
                reducer.combine(Operator.SUM, dtype, new MemorySegment[] {sums, sums}, dtype, sums, 1);
                assertThat(sums.mismatch(expected))
                        .as("byte %d of %d elements", at, count)
                        .isEqualTo(-1);
            }
        }
    }

    /** A double has enough bits for an operation on floats to be rounded only once. */
    private static long bits(Operator op, Datatype dtype, double a, double b, int divisor) {
        double exact = switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
        return dtype == Datatype.FLOAT32
                ? Float.floatToIntBits((float) exact / divisor)
                : Double.doubleToLongBits(exact / divisor);
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "BFLOAT16"})
    void everyHalfIsWidenedAndSumsAreRoundedAsSingleElementsAre(Datatype dtype) {
        short[] all = new short[1 << 16];
        for (int i = 0; i < all.length; i++) {
            all[i] = (short) i;
        }
        MemorySegment a = MemorySegment.ofArray(all);

        Reducer reducer = new Reducer();
        for (int round = 0; round < 20; round++) {
            // The last block has a few elements, or an odd or an even number of many.
            int count = all.length - List.of(0, 1, 2, 2040).get(round % 4);
            MemorySegment b = operand(dtype, count);
            MemorySegment sums = MemorySegment.ofArray(new short[count]);
            reducer.combine(Operator.SUM, dtype, new MemorySegment[] {a, b}, dtype, sums, 1);
            short[] expected = new short[count];
            for (int i = 0; i < count; i++) {
                float sum = (float) Elements.getDouble(a, 2L * i, dtype) + (float) Elements.getDouble(b, 2L * i, dtype);
                expected[i] = (short) Elements.bitsOfDouble(Float.isNaN(sum) ? Double.NaN : sum, dtype);
            }
            assertThat(sums.toArray(ValueLayout.JAVA_SHORT)).isEqualTo(expected);
        }
    }
}
