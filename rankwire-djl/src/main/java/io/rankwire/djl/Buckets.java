package io.rankwire.djl;

import ai.djl.ndarray.NDArray;
import io.rankwire.DType;
import io.rankwire.Request;
import io.rankwire.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * Packs a list of arrays into a few tensors, so that small arrays share a collective. A bucket takes neighbours of one
 * type until the next would pass the limit, so the layout depends on nothing but the list.
 */
final class Buckets implements AutoCloseable {
    /** Holds the arrays from index {@code from} up to, but not including, {@code to}. */
    private record Bucket(Tensor tensor, int from, int to) {
        void forEach(List<NDArray> arrays, BiConsumer<NDArray, MemorySegment> action) {
            MemorySegment memory = tensor.segment();
            long offset = 0;
            for (NDArray array : arrays.subList(from, to)) {
                long bytes = array.size() * tensor.dtype().byteSize();
                action.accept(array, memory.asSlice(offset, bytes));
                offset += bytes;
            }
        }
    }

    private final List<Bucket> buckets = new ArrayList<>();

    Buckets(List<NDArray> arrays, long limitBytes) {
        for (int from = 0, to; from < arrays.size(); from = to) {
            NDArray first = arrays.get(from);
            DType dtype = ArrayBytes.check(first, "an array");
            long count = first.size();
            for (to = from + 1; to < arrays.size(); to++) {
                NDArray next = arrays.get(to);
                if (next.getDataType() != first.getDataType()
                        || (count + next.size()) * dtype.byteSize() > limitBytes) {
                    break;
                }
                count += next.size();
            }
            buckets.add(new Bucket(Tensor.zeros(dtype, count), from, to));
        }
    }

    /**
     * Runs a collective over arrays shaped like those given at first. Each bucket travels while the next is filled, and no
     * array changes unless all have arrived.
     */
    void exchange(List<NDArray> arrays, Function<Tensor, Request> collective) {
        List<Request> requests = new ArrayList<>();
        for (Bucket bucket : buckets) {
            bucket.forEach(arrays, ArrayBytes::read);
            requests.add(collective.apply(bucket.tensor));
        }
        Request.awaitAll(requests);
        for (Bucket bucket : buckets) {
            bucket.forEach(arrays, (array, memory) -> ArrayBytes.write(memory, array));
        }
    }

    @Override
    public void close() {
        buckets.forEach(bucket -> bucket.tensor.close());
    }
}
