package io.rankwire.python;

import io.rankwire.DType;
import io.rankwire.Tensor;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** The tensors in shared memory that Python uses, by their addresses. */
final class Allocations {
    private static final Map<Long, Tensor> HELD = new ConcurrentHashMap<>();

    private Allocations() {}

    static long allocate(long bytes) {
        return add(Tensor.zeros(DType.UINT8, bytes));
    }

    /** Returns its address, or 0 if it is empty. */
    static long add(Tensor tensor) {
        if (tensor.count() == 0) {
            tensor.close();
            return 0;
        }
        long address = tensor.segment().address();
        HELD.put(address, tensor);
        return address;
    }

    static long free(long address) {
        Objects.requireNonNull(HELD.remove(address)).close();
        return 0;
    }
}
