import org.jspecify.annotations.NullMarked;

/** Tensors on the GPU, and the {@code nccl} backend. It has no API of its own: start at {@link io.rankwire.Device}. */
@NullMarked
module io.rankwire.cuda {
    requires io.rankwire;

    provides io.rankwire.internal.backend.Backend with
            io.rankwire.cuda.NcclBackend;
    provides io.rankwire.internal.device.DeviceProvider with
            io.rankwire.cuda.CudaProvider;
}
