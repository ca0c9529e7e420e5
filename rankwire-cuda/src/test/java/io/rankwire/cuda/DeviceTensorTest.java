package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.Tensor;
import io.rankwire.WaitInterruptedException;
import io.rankwire.cuda.binding.Nccl;
import io.rankwire.internal.device.DeviceProvider;
import io.rankwire.internal.device.Gpu;
import io.rankwire.internal.memory.storage.Storage;
import io.rankwire.testing.Noise;
import io.rankwire.testing.Poll;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Tensors on a GPU, in one process. */
class DeviceTensorTest {
    private static Device gpu;

    @BeforeAll
    static void open() {
        Doubles.provide();
        gpu = Device.cuda(0);
    }

    @Test
    void devicesAreNamedAsInPyTorch() {
        Rankwire.runLocal(3, world -> {
            assertThat(Device.of("cuda", world).index()).isEqualTo(world.rank() % Device.cudaCount());
            assertThat(Device.of("cuda:0", world))
                    .isEqualTo(gpu)
                    .hasSameHashCodeAs(gpu)
                    .hasToString("cuda:0");
            assertThat(Device.of("cpu", world)).isEqualTo(Device.CPU).isNotEqualTo(gpu);
            for (String wrong : List.of("gpu", "cuda:", "cuda:-1", "cuda:99999999999", "")) {
                assertThatThrownBy(() -> Device.of(wrong, world))
                        .isInstanceOf(IllegalArgumentException.class)
                        .hasMessageContaining("use cpu, cuda, or cuda:N");
            }
        });
        assertThatThrownBy(() -> Device.cuda(Device.cudaCount()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("this process sees");
    }

    @ParameterizedTest
    @EnumSource(DType.class)
    void valuesBehaveAsOnTheCpu(DType dtype) {
        for (long count : new long[] {0, 1, 7, 700_001}) {
            try (Tensor there = Tensor.full(gpu, dtype, 3, count);
                    Tensor here = Tensor.full(dtype, 3, count)) {
                for (Tensor tensor : List.of(there, here)) {
                    tensor.slice(count / 3, count / 2).fill(0);
                    if (count > 1) {
                        tensor.setLong(count - 1, 9);
                        tensor.copyFrom(new int[] {4, 5}, 0, 1, 2);
                        tensor.slice(1, count).copyFrom(tensor.slice(0, count - 1));
                    }
                }
                assertThat(Arrays.mismatch(there.toFloatArray(), here.toFloatArray()))
                        .isEqualTo(-1);
                assertThat(there.contentToString()).isEqualTo(here.contentToString());
            }
        }
    }

    @Test
    void toCopiesUnlessTheTensorIsThereAlready() {
        Tensor there = Noise.of(Tensors.LARGE, 1).to(gpu);
        assertThat(there.to(gpu)).isSameAs(there).hasToString("Tensor(int8[5242883], cuda:0)");
        Tensor elsewhere = there.to(Device.cuda(Device.cudaCount() - 1));
        assertThat(elsewhere.slice(1, 2).device().index()).isEqualTo(Device.cudaCount() - 1);
        assertThat(elsewhere.to(Device.CPU).device()).isEqualTo(Device.CPU);
        Noise.check(elsewhere.to(Device.CPU), 1);
    }

    @Test
    void reusedMemoryStartsAsZeros() {
        Tensor.full(gpu, DType.INT32, 5, 1000).close();
        assertThat(Tensor.zeros(gpu, DType.INT32, 1000).toIntArray()).containsOnly(0);
    }

    @Test
    void misuseIsRefused() {
        Tensor there = Tensor.zeros(gpu, DType.INT32, 4);
        assertThatThrownBy(there::segment).hasMessageContaining("to(Device.CPU)");
        assertThatThrownBy(there::readOnlySegment).isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> Noise.blank(1).devicePointer()).hasMessageContaining("is on the CPU");
        assertThatThrownBy(() -> Noise.blank(1).orderAfter(0)).hasMessageContaining("is on the CPU");
        long pointer = there.devicePointer();
        long onHost = Arena.ofAuto().allocate(16, 16).address();
        for (Runnable wrong : List.<Runnable>of(
                () -> Tensor.wrap(gpu, onHost, DType.INT32, 4),
                () -> Tensor.wrap(gpu, pointer + 1, DType.INT32, 1),
                () -> Tensor.wrap(gpu, pointer, DType.INT32, 1L << 40),
                () -> Tensor.wrap(Device.CPU, pointer, DType.INT32, 4))) {
            assertThatThrownBy(wrong::run).isInstanceOf(IllegalArgumentException.class);
        }
        there.close();
        assertThatThrownBy(there::devicePointer).isInstanceOf(IllegalStateException.class);
    }

    @Test
    void aWrappedPointerSharesItsMemoryAndDoesNotOwnIt() {
        Tensor owner = Tensor.zeros(gpu, DType.INT32, 4);
        Tensor.wrap(gpu, owner.devicePointer() + 4, DType.INT32, 2).fill(7).close();
        Tensor.full(gpu, DType.INT32, 9, 4).close();
        assertThat(owner.toIntArray()).containsExactly(0, 7, 7, 0);
    }

    @Test
    void readingWaitsForTheProgramsStream() throws Exception {
        Tensor sevens = Tensor.full(gpu, DType.INT32, 7, 1);
        Tensor result = Tensor.zeros(gpu, DType.INT32, 1);
        CompletableFuture<Long> read;
        try (var stream = new Native.HeldStream(gpu)) {
            stream.copy(sevens, result);
            result.orderAfter(stream.handle);
            read = CompletableFuture.supplyAsync(() -> result.getLong(0), Thread::startVirtualThread);
            Thread.sleep(Tensors.A_WHILE);
            assertThat(read).isNotDone();
            Thread.currentThread().interrupt();
            assertThatThrownBy(result::toIntArray).isInstanceOf(WaitInterruptedException.class);
            assertThat(Thread.interrupted()).isTrue();
        }
        assertThat(read.get()).isEqualTo(sevens.getLong(0));
    }

    @Test
    void aCaptureIsRefusedAndNotDisturbed() {
        Doubles.require();
        long stream = Native.context(gpu).newStream();
        Knob.CAPTURING_STREAM.set(stream);
        assertThatThrownBy(() -> Tensors.blank(gpu, 1).orderAfter(stream))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("outside the capture");
        // More than the pool keeps, so its thread frees it meanwhile.
        Storage.allocate(DeviceProvider.find().open(0), 600L * Tensors.MIB).close();
        Poll.until("the pool to shrink", () -> Knob.ALLOCATED_BYTES.get() <= 540L * Tensors.MIB);
        Knob.CAPTURING_STREAM.set(0);
    }

    @Test
    void aGpuThatHasFailedIsNotTakenForAWrongPointer() {
        Doubles.require();
        try (Tensor tensor = Tensors.blank(gpu, 1)) {
            long pointer = tensor.devicePointer();
            Knob.STICKY_ERROR.whileSet(() -> assertThatThrownBy(() -> Tensor.wrap(gpu, pointer, DType.INT8, 1))
                    .hasMessageContaining("CUDA_ERROR_ILLEGAL_ADDRESS"));
        }
    }

    @Test
    void runningOutOfMemoryIsAnException() {
        assertThatThrownBy(() -> Tensor.zeros(gpu, DType.INT8, 1L << 44))
                .isInstanceOf(RankwireException.class)
                .hasMessageContaining("cuda:0 is out of memory")
                .hasMessageContaining("free");
        assertThat(Tensor.full(gpu, DType.INT8, 1, 5).getLong(4)).isEqualTo(1);
    }

    @Test
    void copiesGoOnWhenThePinnedPoolIsEmpty() {
        Doubles.require();
        var taken =
                Stream.generate(DeviceProvider.find().open(0)::chunk).limit(40).toList();
        long pageable = Knob.PAGEABLE_BYTES.during(
                () -> Tensors.check(Noise.of(Tensors.LARGE, 1).to(gpu), 1));
        taken.forEach(chunk -> chunk.release());
        assertThat(pageable).isEqualTo(2L * Tensors.LARGE);
    }

    @Test
    void theCollectorFreesWhatIsNeverClosed() {
        Doubles.require();
        Gpu device = DeviceProvider.find().open(0);
        // Sizes that the pool cannot reuse, and together several times the double's memory.
        for (long mebibytes = 200; mebibytes < 600; mebibytes += 40) {
            Storage.allocate(device, mebibytes * Tensors.MIB);
        }
        assertThat(Knob.ALLOCATED_BYTES.get()).isPositive();
        System.gc();
        Poll.until("the pool to shrink", () -> Knob.ALLOCATED_BYTES.get() <= 540L * Tensors.MIB);
    }

    @Test
    void anOldNcclIsRefused() {
        Doubles.require();
        Knob.NCCL_VERSION_CODE_SHOWN.set(22501);
        try {
            assertThatThrownBy(Nccl::version).hasMessageContainingAll("22501", "2.27.3 or later");
        } finally {
            Knob.NCCL_VERSION_CODE_SHOWN.set(0);
        }
    }
}
