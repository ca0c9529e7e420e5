package io.rankwire.python;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.Tensor;

/** The GPU of a call's tensors, and PyTorch's current stream there, whose work comes before the call. */
record CudaStream(int rank, Device device, long handle) {
    Tensor wrap(long address, DType dtype, long[] shape) {
        Tensor tensor;
        try {
            tensor = Tensor.wrap(device, address, dtype, shape);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "rank " + rank + ": a call's tensors must all be on one device, but " + e.getMessage(), e);
        }
        return tensor.count() == 0 ? tensor : tensor.orderAfter(handle);
    }
}
