package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import io.rankwire.DType;
import io.rankwire.PeerLostException;
import io.rankwire.Rankwire;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class NDTensorTest extends OnPyTorch {
    private NDArray matrix() {
        return manager.arange(6f).reshape(2, 3);
    }

    @Test
    void aContiguousArrayIsNotCopied() {
        NDArray array = matrix();
        try (NDTensor lent = NDTensor.of(array.get("1:"))) {
            assertThat(lent.sharesMemory()).isTrue();
            assertThat(lent.tensor().shape()).containsExactly(1, 3);
            lent.tensor().setDouble(0, 9);
            assertThat(array.toFloatArray()).containsExactly(0, 1, 2, 9, 4, 5);
        }
    }

    @Test
    void aTransposedParameterIsWrittenBackIntoItsBase() {
        Rankwire.runLocal(2, world -> {
            NDArray array = matrix();
            array.setRequiresGradient(true);
            try (NDTensor lent = NDTensor.of(array.transpose())) {
                assertThat(lent.sharesMemory()).isFalse();
                assertThat(lent.tensor().toFloatArray()).containsExactly(0, 3, 1, 4, 2, 5);
                world.allReduce(lent.tensor(), ReduceOp.SUM);
            }
            assertThat(array.toFloatArray()).containsExactly(0, 2, 4, 6, 8, 10);
        });
    }

    @Test
    void writingToAnyViewEqualsDoingSoInDjl() {
        Random random = new Random(1);
        for (int trial = 0; trial < 200; trial++) {
            String index = random.nextInt(2) + ":, " + random.nextInt(3) + "::" + random.nextInt(1, 3) + ", :"
                    + random.nextInt(1, 5);
            int axis = random.nextInt(3);
            NDArray actual = manager.arange(1f, 25f).reshape(2, 3, 4);
            NDArray expected = actual.duplicate();
            expected.get(index).swapAxes(axis, 2).muli(-1);

            try (NDTensor lent = NDTensor.of(actual.get(index).swapAxes(axis, 2))) {
                for (long i = 0; i < lent.tensor().count(); i++) {
                    lent.tensor().setDouble(i, -lent.tensor().getDouble(i));
                }
            }

            assertThat(actual.toFloatArray()).as(index + " on axis " + axis).isEqualTo(expected.toFloatArray());
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT32", "FLOAT64", "FLOAT16", "INT8", "UINT8", "INT32", "INT64", "BOOLEAN"})
    void everyTypeTravels(DataType type) {
        NDArray array = matrix().toType(type, true);
        for (NDArray sent : new NDArray[] {array, array.transpose(), array.get(1, 2), array.get("0:0")}) {
            try (NDTensor lent = NDTensor.of(sent)) {
                NDArray received = NDTensor.copyToNDArray(lent.tensor(), manager);
                assertThat(received.getDataType()).isEqualTo(type);
                assertThat(received.contentEquals(sent)).isTrue();
            }
        }
        try (NDTensor lent = NDTensor.of(array)) {
            assertThat(lent.tensor().getDouble(5)).isEqualTo(type == DataType.BOOLEAN ? 1 : 5);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void closingWaitsForPendingOperations(boolean transposed) {
        Rankwire.runLocal(2, world -> {
            NDArray plain = manager.full(new Shape(512, 512), 1f - world.rank());
            NDArray array = transposed ? plain.transpose() : plain;
            try (NDTensor lent = NDTensor.of(array)) {
                var _ = world.rank() == 0 ? world.isend(lent.tensor(), 1) : world.irecv(lent.tensor(), 0);
            }
            assertThat(array.min().getFloat()).isEqualTo(1);
        });
    }

    @Test
    void closingThrowsAFailedReceiveAndStillEndsTheLoan() {
        Rankwire.runLocal(2, world -> {
            if (world.rank() == 1) {
                world.recvString(0, 1);
                return;
            }
            NDTensor lent = NDTensor.of(matrix().transpose());
            var _ = world.irecv(lent.tensor(), 1);
            world.sendString("leave", 1, 1);
            assertThatThrownBy(lent::close).isInstanceOf(PeerLostException.class);
            assertThatIllegalStateException().isThrownBy(lent.tensor()::toFloatArray);
            lent.close();
        });
    }

    @Test
    void aBroadcastArrayCanBeRead() {
        try (NDTensor lent = NDTensor.of(manager.arange(2f).broadcast(2, 2))) {
            assertThat(lent.tensor().toFloatArray()).containsExactly(0, 1, 0, 1);
        }
    }

    @Test
    void theMemoryOutlivesItsManagerButNotTheLoan() {
        NDTensor lent;
        try (NDManager brief = manager.newSubManager()) {
            // Large enough that freeing it unmaps it.
            lent = NDTensor.of(brief.ones(new Shape(1 << 24)));
        }
        MemorySegment memory = lent.tensor().segment();
        assertThat(memory.getAtIndex(ValueLayout.JAVA_FLOAT, 1 << 23)).isEqualTo(1);

        lent.close();

        assertThatIllegalStateException().isThrownBy(() -> memory.get(ValueLayout.JAVA_FLOAT, 0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"itself", "a view", "a view in another manager", "a strided view"})
    void anArrayMadeFromJavaDataOutlivesItsManagerToo(String form) {
        float[] ones = new float[1 << 24];
        Arrays.fill(ones, 1);
        long bytes = (long) ones.length * Float.BYTES;
        long before = directBytesAfterCollecting();
        NDTensor lent;
        try (NDManager brief = manager.newSubManager();
                NDManager other = NDManager.newBaseManager()) {
            NDArray array = brief.create(ones, new Shape(2, ones.length / 2));
            lent = NDTensor.of(
                    switch (form) {
                        case "itself" -> array;
                        case "a view" -> array.get(1);
                        case "a view in another manager" -> array.get(other, 1);
                        default -> array.get(":, 1::4096");
                    });
        }
        // Checked first, since touching the memory would end the JVM if it were gone.
        assertThat(directBytesAfterCollecting()).isGreaterThan(before + bytes / 2);
        assertThat(lent.tensor().getDouble(lent.tensor().count() - 1)).isEqualTo(1);
        lent.tensor().fill(2);
        lent.close();
    }

    private static long directBytesAfterCollecting() {
        // Buffers are freed by a thread of the JDK's, some time after the collection.
        for (int round = 0; round < 3; round++) {
            System.gc();
            LockSupport.parkNanos(30_000_000);
        }
        return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .mapToLong(BufferPoolMXBean::getMemoryUsed)
                .sum();
    }

    @Test
    void closingTheTensorFirstLosesNothing() {
        NDArray array = matrix();
        try (NDTensor lent = NDTensor.of(array.transpose());
                Tensor tensor = lent.tensor()) {
            tensor.fill(7);
        }
        assertThat(array.toFloatArray()).containsOnly(7);
    }

    @Test
    void aLoanLeavesNoArrayInTheManager() {
        NDArray array = matrix().transpose();
        int before = manager.getManagedArrays().size();

        try (NDTensor lent = NDTensor.of(array)) {
            lent.tensor().fill(1);
        }

        assertThat(manager.getManagedArrays()).hasSize(before);
    }

    @Test
    void whatDjlCannotExchangeIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> NDTensor.copyToNDArray(Tensor.zeros(DType.BFLOAT16, 2), manager))
                .withMessageContainingAll("bfloat16", "convert");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> NDTensor.of(manager.create("text")))
                .withMessageContaining("convert");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> NDTensor.of(matrix().toSparse(SparseFormat.COO)))
                .withMessageContaining("toDense");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> NDTensor.of(manager.ones(new Shape(1)).broadcast(1 << 29)))
                .withMessageContainingAll("2147483648 bytes", "slices");
    }
}
