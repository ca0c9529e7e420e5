package io.rankwire.cli.bench;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Locale;

/** Where a case's tensors live. All that the benchmark moves is made here. */
enum Memory {
    ALLOCATED,
    WRAPPED,
    CUDA;

    /** What {@code --memory} chooses from. */
    static final List<Memory> ON_HOST = List.of(ALLOCATED, WRAPPED);

    /** The JVM's limit on the length of an array. */
    static final long MAX_ARRAY_LENGTH = Integer.MAX_VALUE - 8;

    static Memory named(String name) {
        for (Memory memory : ON_HOST) {
            if (memory.name().equalsIgnoreCase(name.strip())) {
                return memory;
            }
        }
        throw new BenchException("unknown memory '" + name + "'; use allocated, wrapped or allocated,wrapped");
    }

    /** Returns float32 or uint8 zeros, whose pages have been touched. */
    Tensor zeros(Device device, DType dtype, long count) {
        Tensor tensor = switch (this) {
            case ALLOCATED -> Tensor.zeros(dtype, count);
            case CUDA -> Tensor.zeros(device, dtype, count);
            case WRAPPED ->
                dtype == DType.FLOAT32
                        ? Tensor.wrap(new float[Math.toIntExact(count)])
                        : Tensor.wrap(MemorySegment.ofArray(new byte[Math.toIntExact(count)]), dtype, count);
        };
        return tensor.fill(0);
    }

    String title() {
        return switch (this) {
            case ALLOCATED -> "Allocated tensors";
            case WRAPPED -> "Wrapped arrays";
            case CUDA -> "Tensors on the GPU";
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
