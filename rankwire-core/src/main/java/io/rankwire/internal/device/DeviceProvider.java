package io.rankwire.internal.device;

import io.rankwire.internal.error.Failure;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.stream.Stream;

/** The CUDA driver. Its methods throw a {@link Failure} that names what is missing. */
public interface DeviceProvider {
    /** Searches for the provider. Nothing calls this before the program names a CUDA device. */
    static DeviceProvider find() {
        return Stream.of(
                        DeviceProvider.class.getClassLoader(),
                        Thread.currentThread().getContextClassLoader())
                .filter(Objects::nonNull)
                .flatMap(loader -> ServiceLoader.load(DeviceProvider.class, loader).findFirst().stream())
                .findFirst()
                .orElseThrow(() -> new Failure(
                        "CUDA devices need io.rankwire:rankwire-cuda on the class path or the module path"));
    }

    /** Returns the number of GPUs, which is at least 1. */
    int count();

    /** Returns the one object that stands for a GPU. */
    Gpu open(int index);

    /** Loads NCCL, and returns its version. */
    String ncclVersion();
}
