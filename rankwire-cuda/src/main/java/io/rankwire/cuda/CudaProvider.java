package io.rankwire.cuda;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.binding.Nccl;
import io.rankwire.cuda.ipc.IpcMover;
import io.rankwire.cuda.memory.CudaGpu;
import io.rankwire.internal.device.DeviceProvider;
import io.rankwire.internal.device.Gpu;
import io.rankwire.internal.error.Failure;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The GPUs that NVIDIA's driver shows this process. */
public final class CudaProvider implements DeviceProvider {
    private static final Map<Integer, Gpu> OPEN = new ConcurrentHashMap<>();

    /** For {@link java.util.ServiceLoader}. */
    public CudaProvider() {}

    @Override
    public int count() {
        int result = Driver.INIT.attempt(0);
        if (result != Driver.CUDA_ERROR_NO_DEVICE) {
            Driver.INIT.check(result);
            int count = (int) Driver.DEVICE_COUNT.get();
            if (count > 0) {
                return count;
            }
        }
        String visible = System.getenv("CUDA_VISIBLE_DEVICES");
        throw new Failure("libcuda.so.1 finds no GPU; check that nvidia-smi lists one"
                + (visible == null ? "" : ", and CUDA_VISIBLE_DEVICES, which is \"" + visible + "\""));
    }

    @Override
    public Gpu open(int index) {
        return OPEN.computeIfAbsent(index, _ -> new CudaGpu(index, IpcMover::new));
    }

    @Override
    public String ncclVersion() {
        return Nccl.version();
    }
}
