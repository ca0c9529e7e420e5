package io.rankwire;

import static io.rankwire.DType.BOOL;
import static io.rankwire.DType.FLOAT16;
import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.FLOAT64;
import static io.rankwire.DType.INT16;
import static io.rankwire.DType.INT32;
import static io.rankwire.DType.INT64;
import static io.rankwire.DType.INT8;
import static io.rankwire.DType.UINT8;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class TensorTest {
    private static final int LARGE = 1 << 20;

    @ParameterizedTest
    @EnumSource(DType.class)
    void everyDtypeHoldsItsValues(DType dtype) {
        Tensor tensor = Tensor.zeros(dtype, 2, 3);
        assertThat(tensor.dtype()).isEqualTo(dtype);
        assertThat(tensor.count()).isEqualTo(6);
        assertThat(tensor.byteSize()).isEqualTo(6L * dtype.byteSize());
        tensor.setDouble(1, 1);
        tensor.setLong(5, 1);
        assertThat(tensor.toFloatArray()).containsExactly(0, 1, 0, 0, 0, 1);
        assertThat(tensor.toLongArray()).containsExactly(0, 1, 0, 0, 0, 1);
        assertThat(Arrays.stream(Tensor.full(dtype, 1, 50_001).toIntArray()).sum())
                .isEqualTo(50_001);
    }

    /** The checksums are those of PyTorch 2.13's {@code to}, over the same floats. */
    @ParameterizedTest
    @CsvSource({"FLOAT8_E4M3, 4145508670, 1307847315", "FLOAT8_E5M2, 1407281141, 1275261990"})
    void eightBitFloatsHavePyTorchsBits(DType dtype, long narrowed, long widened) {
        // Every pattern of the upper 16 bits, so every tie, and the floats on both sides of each.
        int[] bits = new int[3 << 16];
        Arrays.setAll(bits, i -> ((i / 3) << 16) + i % 3 - 1);
        Tensor floats = Tensor.wrap(MemorySegment.ofArray(bits), FLOAT32, bits.length);
        assertThat(checksum(floats.to(dtype))).isEqualTo(narrowed);

        byte[] codes = new byte[256];
        IntStream.range(0, 256).forEach(code -> codes[code] = (byte) code);
        float[] values = Tensor.zeros(dtype, 256).copyFrom(codes).to(FLOAT32).toFloatArray();
        IntStream.range(0, 256).filter(i -> Float.isNaN(values[i])).forEach(i -> values[i] = 0.3f);
        assertThat(checksum(Tensor.wrap(values))).isEqualTo(widened);
    }

    /** A double would drop the last 1, and leave a tie for the float and then another for the bfloat16. */
    @Test
    void aLongReachesANarrowFloatWithoutBecomingADouble() {
        long[] value = {(1L << 62) + (1L << 54) + (1L << 38) + 1};
        assertThat(Tensor.wrap(value).to(DType.BFLOAT16).getLong(0)).isEqualTo((1L << 62) + (1L << 55));
    }

    private static long checksum(Tensor tensor) {
        CRC32 sum = new CRC32();
        sum.update(tensor.readOnlySegment().toArray(ValueLayout.JAVA_BYTE));
        return sum.getValue();
    }

    @Test
    void toConvertsValuesAndKeepsBothPartsOfComplexOnes() {
        Tensor pairs = Tensor.wrap(new float[] {1.5f, -2, 0, 4, 0, 0, 300, 8}).reshape(2, 2, 2);
        Tensor complex = pairs.viewAsComplex().transpose(0, 1);
        assertThat(complex.contentToString()).isEqualTo("[[1.5-2.0j, 0.0+0.0j], [0.0+4.0j, 300.0+8.0j]]");
        assertThat(complex.to(DType.COMPLEX128).viewAsReal().toDoubleArray())
                .containsExactly(1.5, -2, 0, 0, 0, 4, 300, 8);
        assertThat(complex.to(DType.INT16).contentToString()).isEqualTo("[[1, 0], [0, 300]]");
        assertThat(complex.to(DType.BOOL).toIntArray()).containsExactly(1, 0, 1, 1);
        assertThat(complex.to(DType.COMPLEX64)).isSameAs(complex);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> complex.to(DType.INT8))
                .withMessageContaining("300");
        assertThatIllegalArgumentException().isThrownBy(pairs.transpose(1, 2)::viewAsComplex);
        complex.select(0, 0).fill(-7);
        assertThat(pairs.toIntArray()).containsExactly(-7, 0, 0, 4, -7, 0, 300, 8);
    }

    @Test
    void scalarsAndEmptyTensors() {
        assertThat(Tensor.full(FLOAT32, 2).shape()).isEmpty();
        assertThat(Tensor.full(FLOAT32, 2).toFloatArray()).containsExactly(2);
        assertThat(Tensor.full(FLOAT32, 2, 3, 0).toFloatArray()).isEmpty();
        assertThat(Tensor.zeros(FLOAT32, 0).segment().byteSize()).isZero();
    }

    @Test
    void theShapeIsCopiedInAndOut() {
        long[] shape = {2, 3};
        Tensor tensor = Tensor.zeros(INT8, shape);
        shape[0] = 9;
        tensor.shape()[1] = 9;
        assertThat(tensor.shape()).containsExactly(2, 3);
    }

    @Test
    void impossibleShapesAreRefusedByValue() {
        refused(() -> Tensor.zeros(FLOAT32, 2, -3), "-3");
        refused(() -> Tensor.zeros(FLOAT32, 1L << 32, 1L << 32), "4294967296");
        refused(() -> Tensor.zeros(FLOAT64, 1L << 61), "2305843009213693952");
        refused(() -> Tensor.zeros(INT8, new long[65]), "65");
        refused(() -> Tensor.wrap(MemorySegment.NULL, INT8, 1L << 32, 1L << 32), "4294967296");
        refused(() -> Tensor.zeros(INT8, 0).reshape(1L << 32, 1L << 32), "4294967296");
    }

    @Test
    void integersAreExactAndRefuseWhatTheyCannotHold() {
        Tensor wide = Tensor.zeros(INT64, 1);
        wide.setLong(0, Long.MAX_VALUE - 1);
        assertThat(wide.getLong(0)).isEqualTo(Long.MAX_VALUE - 1);
        assertThat(Tensor.full(UINT8, 255).getLong(0)).isEqualTo(255);
        assertThat(Tensor.full(INT8, -2.9).getLong(0)).isEqualTo(-2);
        assertThat(Tensor.full(BOOL, 0.5).getLong(0)).isEqualTo(1);
        refused(() -> Tensor.full(UINT8, 256), "256");
        refused(() -> Tensor.full(UINT8, -1), "-1");
        refused(() -> Tensor.full(INT32, Double.NaN), "NaN");
        refused(() -> Tensor.zeros(INT16, 1).setLong(0, 40_000), "40000");
    }

    @ParameterizedTest
    @CsvSource({
        "FLOAT16, 2049, 2048",
        "FLOAT16, 2051, 2052",
        "FLOAT16, 65519, 65504",
        "FLOAT16, 65520, Infinity",
        "BFLOAT16, 257, 256",
        "BFLOAT16, 259, 260",
        "BFLOAT16, -257.5, -258",
        "BFLOAT16, NaN, NaN"
    })
    void halvesRoundToTheNearestEven(DType dtype, double value, Double rounded) {
        assertThat(Double.valueOf(Tensor.full(dtype, value).getDouble(0))).isEqualTo(rounded);
    }

    @Test
    void wrappingSharesTheMemory() {
        float[] floats = {1, 2};
        Tensor tensor = Tensor.wrap(floats);
        tensor.setDouble(0, 5);
        floats[1] = 6;
        assertThat(tensor.toFloatArray()).containsExactly(5, 6).isEqualTo(floats);
        assertThat(Stream.of(
                                tensor,
                                Tensor.wrap(new double[1]),
                                Tensor.wrap(new int[1]),
                                Tensor.wrap(new long[1]),
                                Tensor.wrap(new short[1]),
                                Tensor.wrap(new byte[1]))
                        .map(Tensor::dtype))
                .containsExactly(FLOAT32, FLOAT64, INT32, INT64, INT16, INT8);
    }

    @Test
    void aBufferIsWrappedFromItsPositionInNativeOrderOnly() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(9).order(ByteOrder.nativeOrder());
        buffer.put((byte) 0).putInt(3).putInt(4).position(1);
        assertThat(Tensor.wrap(buffer, INT32, 2).toIntArray()).containsExactly(3, 4);
        refused(() -> Tensor.wrap(buffer, INT32, 3), "12", "8");

        ByteOrder foreign = buffer.order() == ByteOrder.BIG_ENDIAN ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
        refused(() -> Tensor.wrap(buffer.order(foreign), INT32, 2), foreign.toString());
    }

    @Test
    void viewsShareTheElements() {
        Tensor whole = Tensor.wrap(new int[] {0, 1, 2, 3, 4, 5});
        Tensor rows = whole.reshape(-1, 2).slice(1, 3);
        assertThat(rows.shape()).containsExactly(2, 2);
        rows.slice(1, 2).fill(9);
        assertThat(rows.toIntArray()).containsExactly(2, 3, 9, 9);
        assertThat(whole.toIntArray()).containsExactly(0, 1, 2, 3, 9, 9);
        assertThat(rows.segment().byteSize()).isEqualTo(16);
        assertThat(rows.readOnlySegment().getAtIndex(JAVA_INT, 0)).isEqualTo(2);
    }

    @Test
    void whatLiesOutsideATensorIsRefusedByValue() {
        Tensor view = Tensor.zeros(INT32, 100).slice(10, 16);
        refused(() -> view.getDouble(6), "6");
        refused(() -> view.setLong(-1, 0), "-1");
        refused(() -> view.getLong(Long.MAX_VALUE), Long.toString(Long.MAX_VALUE));
        refused(() -> view.slice(2, 7), "7");
        refused(() -> view.slice(4, 3), "4");
        refused(() -> view.reshape(4, 2), "4");
        refused(() -> view.reshape(-1, 4), "4");
        refused(() -> view.reshape(-1, -1), "-1");
        refused(() -> view.copyFrom(new int[7]), "7");
        refused(() -> view.copyFrom(new int[9], 0, 4, 3), "4");
        refused(() -> view.copyTo(0, new int[2], 1, 2), "2");
        refused(() -> Tensor.zeros(INT32).slice(0, 0), "scalar");
    }

    @Test
    void arraysAreCopiedWithOffsetsAndConverted() {
        Tensor tensor = Tensor.zeros(FLOAT16, 4).copyFrom(new int[] {7, 8, 9}, 1, 2, 2);
        double[] out = new double[4];
        tensor.copyTo(1, out, 0, 3);
        assertThat(out).containsExactly(0, 8, 9, 0);
        assertThat(tensor.toShortArray()[2]).isEqualTo(Float.floatToFloat16(8));
        refused(tensor::toByteArray, "float16");
    }

    @Test
    void aRefusedCopyWritesNothing() {
        Tensor tensor = Tensor.zeros(INT8, 2, 3);
        refused(() -> tensor.copyFrom(new int[] {1, 2, 3, 4, 5, 300}), "300");
        refused(() -> tensor.copyFrom(Tensor.full(INT8, 1, 3, 2)), "int8[3,2]", "int8[2,3]");
        refused(() -> tensor.copyFrom(Tensor.full(UINT8, 1, 2, 3)), "uint8");
        assertThat(tensor.toIntArray()).containsOnly(0);
    }

    @Test
    void aCopyBetweenOverlappingViewsTakesTheOldValues() {
        Tensor tensor = Tensor.wrap(new int[] {1, 2, 3, 4});
        tensor.slice(1, 4).copyFrom(tensor.slice(0, 3));
        assertThat(tensor.toIntArray()).containsExactly(1, 1, 2, 3);
    }

    @Test
    void readOnlyMemoryRefusesWrites() {
        MemorySegment readOnly = Tensor.full(INT8, 1, 4).readOnlySegment();
        assertThat(readOnly.isReadOnly()).isTrue();
        Tensor tensor = Tensor.wrap(readOnly, INT8, 4);
        assertThat(tensor.getLong(3)).isEqualTo(1);
        refused(() -> tensor.fill(0), "read-only");
    }

    @Test
    void text() {
        Tensor tensor = Tensor.wrap(new float[] {1, 2, 3, 4}).reshape(2, 2);
        assertThat(tensor.contentToString()).isEqualTo("[[1.0, 2.0], [3.0, 4.0]]");
        assertThat(tensor.toString()).contains("float32[2,2]");
        assertThat(Tensor.full(BOOL, 1).contentToString()).isEqualTo("true");
        assertThat(Tensor.zeros(INT8, LARGE).contentToString()).isEqualTo("[0, 0, 0, ..., 0, 0, 0]");
    }

    @ParameterizedTest
    @ValueSource(ints = {8, LARGE})
    void closingATensorEndsItsViewsAndClosingAViewEndsOnlyThat(int size) {
        Tensor tensor = Tensor.full(INT8, 1, size);
        Tensor closedView = tensor.slice(0, 4);
        Tensor view = tensor.slice(0, 4);
        closedView.close();
        assertThatIllegalStateException().isThrownBy(() -> closedView.getLong(0));
        assertThat(view.getLong(0)).isEqualTo(1);

        tensor.close();
        tensor.close();
        for (Tensor closed : List.of(tensor, view)) {
            assertThatIllegalStateException().isThrownBy(() -> closed.getLong(0));
            assertThatIllegalStateException().isThrownBy(() -> closed.fill(0));
            assertThatIllegalStateException().isThrownBy(() -> closed.slice(0, 1));
            assertThatIllegalStateException().isThrownBy(closed::segment);
            assertThat(closed.toString()).contains("closed");
        }
    }

    @Test
    void closingAWrapperLeavesTheMemoryToItsOwner() {
        Tensor tensor;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment memory = arena.allocate(4);
            Tensor.wrap(memory, INT32).fill(5).close();
            assertThat(memory.get(JAVA_INT, 0)).isEqualTo(5);
            tensor = Tensor.wrap(memory, INT32);
        }
        assertThatIllegalStateException().isThrownBy(() -> tensor.getLong(0));
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 5_000, 100_000, LARGE})
    void reusedMemoryIsZeroAndNoOldSegmentReachesIt(int size) {
        for (int i = 0; i < 10; i++) {
            Tensor old = Tensor.full(INT8, 1, size);
            MemorySegment stale = old.segment();
            old.close();
            try (Tensor fresh = Tensor.zeros(INT8, size)) {
                if (stale.scope().isAlive()) {
                    stale.fill((byte) 2);
                }
                assertThat(fresh.toByteArray()).isEqualTo(new byte[size]);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {8, LARGE})
    void aSegmentKeepsItsMemoryFromTheCollector(int size) {
        MemorySegment segment = Tensor.full(INT8, 1, size).segment();
        for (int i = 0; i < 3; i++) {
            System.gc();
            assertThat(Tensor.full(INT8, 2, size).getLong(0)).isEqualTo(2);
        }
        assertThat(segment.get(JAVA_BYTE, size - 1)).isEqualTo((byte) 1);
    }

    @Test
    void closingUnderAReaderGivesAnExceptionAndNeverOtherBytes() throws InterruptedException {
        byte[] ones = Tensor.full(INT8, 1, LARGE).toByteArray();
        for (int i = 0; i < 30; i++) {
            Tensor tensor = Tensor.full(INT8, 1, LARGE);
            CountDownLatch reading = new CountDownLatch(1);
            Helper reader =
                    Threads.start(() -> assertThatIllegalStateException().isThrownBy(() -> {
                        while (Arrays.equals(tensor.toByteArray(), ones)) {
                            reading.countDown();
                        }
                    }));
            reading.await();
            tensor.close();
            Tensor.full(INT8, 2, LARGE).close();
            reader.join();
        }
    }

    @Test
    void nullsAreRefused() {
        refused(() -> Tensor.zeros(null, 1), "dtype");
        refused(() -> Tensor.zeros(INT8, (long[]) null), "shape");
        refused(() -> Tensor.wrap((float[]) null), "null");
        refused(() -> Tensor.wrap((MemorySegment) null, INT8), "null");
        refused(() -> Tensor.zeros(INT8).copyFrom((Tensor) null), "null");
    }

    private static void refused(ThrowingCallable call, String... words) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContainingAll(words);
    }

    @Test
    void wholeNumbersAreNotRoundedThroughADouble() {
        long stamp = 1_767_137_431_123_456_789L;
        assertThat(Tensor.full(DType.INT64, stamp, 2).toLongArray()).containsExactly(stamp, stamp);
        assertThat(Tensor.full(Device.CPU, DType.INT64, Long.MAX_VALUE, 1).getLong(0))
                .isEqualTo(Long.MAX_VALUE);
        assertThat(Tensor.wrap(new long[1]).fill(-stamp).getLong(0)).isEqualTo(-stamp);
        long justOverATie = (1L << 60) + (1L << 36) + 1;
        assertThat(Tensor.full(DType.FLOAT32, justOverATie, 1).getLong(0)).isEqualTo((1L << 60) + (1L << 37));
    }
}
