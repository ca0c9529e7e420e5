package io.rankwire.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import io.rankwire.DType;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Optional;
import java.util.zip.CRC32C;

/** Reaches the bytes of an array, in row-major order. Whatever arrays that takes are freed before a method returns. */
final class ArrayBytes {
    /** The types that both sides have. The PyTorch engine ends the JVM when it is asked for another. */
    private static final Map<DataType, DType> TYPES = Map.of(
            DataType.FLOAT32, DType.FLOAT32,
            DataType.FLOAT64, DType.FLOAT64,
            DataType.FLOAT16, DType.FLOAT16,
            DataType.INT8, DType.INT8,
            DataType.UINT8, DType.UINT8,
            DataType.INT32, DType.INT32,
            DataType.INT64, DType.INT64,
            DataType.BOOLEAN, DType.BOOL);

    private ArrayBytes() {}

    /** Returns an array's dtype, or throws if its bytes cannot be reached. */
    static DType check(NDArray array, String name) {
        DType dtype = TYPES.get(array.getDataType());
        if (dtype == null) {
            throw unsupported(name, array.getDataType());
        }
        if (array.isSparse()) {
            throw new IllegalArgumentException(name + " is sparse; call toDense() first");
        }
        checkSize(name, array.size() * dtype.byteSize());
        return dtype;
    }

    static void checkSize(String name, long bytes) {
        if (bytes > Integer.MAX_VALUE) {
            throw new IllegalArgumentException(
                    name + " has " + bytes + " bytes, but DJL exchanges less than 2 GiB at a time; pass it in slices");
        }
    }

    static DataType dataType(DType dtype) {
        return TYPES.entrySet().stream()
                .filter(pair -> pair.getValue() == dtype)
                .findAny()
                .orElseThrow(() -> unsupported("the tensor", dtype))
                .getKey();
    }

    private static IllegalArgumentException unsupported(String name, Object type) {
        return new IllegalArgumentException(name + " is of type " + type + ", but only "
                + TYPES.keySet().stream().sorted().toList() + " can pass between DJL and Rankwire; convert it first");
    }

    /**
     * Returns the array's own memory, if it is contiguous and on the CPU. DJL hands out a direct buffer either way, so the
     * proof is that the buffer starts where the first element lies.
     */
    static Optional<MemorySegment> own(NDArray array) {
        if (array.isEmpty() || !array.getDevice().equals(Device.cpu())) {
            return Optional.empty();
        }
        try (var _ = new NDScope()) {
            MemorySegment all = bytes(array);
            return all.isNative() && all.address() == firstAddress(array) ? Optional.of(all) : Optional.empty();
        }
    }

    /** Returns where the first element of an array on the CPU lies, whatever its layout. */
    static long firstAddress(NDArray array) {
        try (var _ = new NDScope()) {
            int dimensions = array.getShape().dimension();
            return bytes(dimensions == 0 ? array : array.get(new long[dimensions]))
                    .address();
        }
    }

    static int checksum(NDArray array) {
        CRC32C checksum = new CRC32C();
        if (!array.isEmpty()) {
            try (var _ = new NDScope()) {
                checksum.update(array.toByteBuffer(true));
            }
        }
        return (int) checksum.getValue();
    }

    /** Copies an array into memory of its size. */
    static void read(NDArray array, MemorySegment target) {
        if (!array.isEmpty()) {
            try (var _ = new NDScope()) {
                target.copyFrom(bytes(array));
            }
        }
    }

    /** Returns whether an array has the same bytes as memory of its size. */
    static boolean holds(NDArray array, MemorySegment memory) {
        try (var _ = new NDScope()) {
            return array.isEmpty() || bytes(array).mismatch(memory) < 0;
        }
    }

    /** Overwrites an array in place, so that its views see the change, with native memory of its size. */
    static void write(MemorySegment source, NDArray array) {
        Optional<MemorySegment> own = own(array);
        if (own.isPresent()) {
            own.get().copyFrom(source);
        } else if (!array.isEmpty()) {
            try (var _ = new NDScope()) {
                NDArray values = array.getManager()
                        .create(source.asByteBuffer(), array.getShape(), array.getDataType())
                        .toDevice(array.getDevice(), false);
                // set(Buffer) would give the array new memory instead.
                array.stopGradient().set(new NDIndex("..."), values);
            }
        }
    }

    private static MemorySegment bytes(NDArray array) {
        return MemorySegment.ofBuffer(array.toByteBuffer(true));
    }
}
