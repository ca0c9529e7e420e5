package io.rankwire.cuda;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Noise;
import java.time.Duration;

/** The tensors and sizes that many scenarios share. */
final class Tensors {
    static final int MIB = 1 << 20;

    /** More than the chunks that one stream holds. */
    static final int LARGE = 5 * MIB + 3;

    /** How long a test watches for something that must not happen. */
    static final Duration A_WHILE = Duration.ofMillis(100);

    private Tensors() {}

    static Tensor noise(Device device, long bytes, long seed) {
        try (Tensor host = Noise.of(bytes, seed)) {
            return blank(device, bytes).copyFrom(host);
        }
    }

    static Tensor blank(Device device, long bytes) {
        return Tensor.zeros(device, DType.INT8, bytes);
    }

    static void check(Tensor tensor, long seed) {
        try (Tensor host = Noise.blank(tensor.count()).copyFrom(tensor)) {
            Noise.check(host, seed);
        }
    }

    /** Sends from rank 0 to rank 1, whose receive is posted first so that nothing is buffered on the host. */
    static void pass(ProcessGroup world, Tensor tensor) {
        Request received = world.rank() == 1 ? world.irecv(tensor, 0) : null;
        world.barrier();
        (received != null ? received : world.isend(tensor, 1)).await();
    }
}
