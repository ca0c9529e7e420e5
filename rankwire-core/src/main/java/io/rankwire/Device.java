package io.rankwire;

import io.rankwire.internal.device.DeviceProvider;
import io.rankwire.internal.device.Gpu;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor's memory is: on the host, or on a CUDA device. Naming a CUDA device needs {@code rankwire-cuda}, NVIDIA's
 * driver and a GPU, and throws a {@link RankwireException} that says which is missing.
 */
public final class Device {
    /** The host's memory. */
    public static final Device CPU = new Device(null);

    private static volatile @Nullable DeviceProvider provider;

    final @Nullable Gpu gpu;

    Device(@Nullable Gpu gpu) {
        this.gpu = gpu;
    }

    private static DeviceProvider provider() {
        DeviceProvider found = provider;
        if (found == null) {
            found = Exceptions.get(DeviceProvider::find);
            provider = found;
        }
        return found;
    }

    private static int count() {
        return Exceptions.get(provider()::count);
    }

    /** Returns a CUDA device, numbered as {@code CUDA_VISIBLE_DEVICES} leaves them. */
    public static Device cuda(int index) {
        int count = count();
        if (index < 0 || index >= count) {
            throw new IllegalArgumentException("there is no cuda:" + index + "; this process sees "
                    + (count == 1 ? "only cuda:0" : "cuda:0 to cuda:" + (count - 1)));
        }
        return new Device(Exceptions.get(() -> provider().open(index)));
    }

    /** Returns a rank's own CUDA device: its local rank, modulo the number of devices. */
    public static Device cuda(ProcessGroup group) {
        return cuda(Arguments.present(group, "the group").localRank() % count());
    }

    /** Returns the device {@code cpu}, {@code cuda:N}, or for {@code cuda} the rank's {@linkplain #cuda(ProcessGroup) own}. */
    public static Device of(String name, ProcessGroup group) {
        if (Arguments.present(name, "the name").matches("cuda:[0-9]{1,9}")) {
            return cuda(Integer.parseInt(name.substring("cuda:".length())));
        }
        return switch (name) {
            case "cpu" -> CPU;
            case "cuda" -> cuda(group);
            default ->
                throw new IllegalArgumentException(
                        "\"" + name + "\" is not a device; use cpu, cuda, or cuda:N such as cuda:0");
        };
    }

    /** Returns the number of CUDA devices, or 0 if none can be used. */
    public static int cudaCount() {
        try {
            return count();
        } catch (RankwireException none) {
            return 0;
        }
    }

    /** Returns whether this is a CUDA device. */
    public boolean isCuda() {
        return gpu != null;
    }

    /** Returns the number of a CUDA device, or -1 for the CPU. */
    public int index() {
        return gpu == null ? -1 : gpu.index();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Device device && Objects.equals(gpu, device.gpu);
    }

    @Override
    public int hashCode() {
        return index();
    }

    /** Returns the name as PyTorch spells it: {@code cpu} or, say, {@code cuda:0}. */
    @Override
    public String toString() {
        return gpu == null ? "cpu" : "cuda:" + gpu.index();
    }
}
