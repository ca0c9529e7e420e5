package io.rankwire.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Finds the direct buffer in which an array's elements lie. An array made from Java data, as by {@code create(float[])}, has
 * one, and the engine does not own it. Only that array refers to it, not its views, and only until it is closed. Then the
 * garbage collector frees the memory.
 */
final class BackingBuffers {
    private static final ClassValue<List<Field>> BUFFER_FIELDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            return PrivateFields.all(type).stream()
                    .filter(field -> field.getType() == ByteBuffer.class)
                    .toList();
        }
    };

    private BackingBuffers() {}

    /** Returns what must stay reachable for the array's memory to last, which is nothing if the engine owns it. */
    static List<ByteBuffer> of(NDArray array) {
        if (array.isEmpty() || !array.getDevice().equals(Device.cpu())) {
            return List.of();
        }
        long address = ArrayBytes.firstAddress(array);
        List<ByteBuffer> own = holding(address, Stream.of(array));
        // A view does not know its base, which can be in any manager.
        return own.isEmpty() ? holding(address, root(array.getManager()).getManagedArrays().stream()) : own;
    }

    private static NDManager root(NDManager manager) {
        NDManager parent = manager.getParentManager();
        return parent == null ? manager : root(parent);
    }

    private static List<ByteBuffer> holding(long address, Stream<NDArray> arrays) {
        return arrays.flatMap(array -> BUFFER_FIELDS.get(array.getClass()).stream()
                        .map(field -> (ByteBuffer) PrivateFields.get(field, array)))
                .filter(Objects::nonNull)
                .filter(buffer -> {
                    MemorySegment memory =
                            MemorySegment.ofBuffer(buffer.duplicate().clear());
                    return memory.isNative()
                            && address >= memory.address()
                            && address - memory.address() < memory.byteSize();
                })
                .toList();
    }
}
