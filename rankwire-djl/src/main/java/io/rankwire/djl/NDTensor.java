package io.rankwire.djl;

import static io.rankwire.djl.Arguments.present;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import io.rankwire.DType;
import io.rankwire.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/**
 * An {@link NDArray} on loan to Rankwire as a {@link Tensor}.
 *
 * {@snippet :
 * try (NDTensor lent = NDTensor.of(array)) {
 *     world.allReduce(lent.tensor(), ReduceOp.SUM);
 * }
 * }
 *
 * <p>The tensor is the array's own memory if that is contiguous and on the CPU. Otherwise, as for a transposed array or
 * one on a GPU, it is a copy, which {@link #close} writes back if it has changed. So leave the array alone until then. Its
 * memory lasts as long as the loan, even if the array or its manager is closed first.
 */
public final class NDTensor implements AutoCloseable {
    /** Fences the memory, so that a transfer or a segment that outlives the loan fails and does not touch it. */
    private final Arena arena = Arena.ofShared();

    /** A second handle on the array's elements, which no manager or scope closes. */
    private final NDArray handle;

    private final Tensor whole;

    /** Callers get a view, so that closing it cannot keep this from waiting for its operations. */
    private final Tensor view;

    private final boolean shared;

    @SuppressWarnings({"restricted", "ReachabilityFenceUsage"})
    private NDTensor(NDArray array) {
        DType dtype = ArrayBytes.check(present(array, "the array"), "the array");
        List<ByteBuffer> backing = BackingBuffers.of(array);
        // The arena keeps its clean-up actions, and every segment keeps its arena, even if this object is dropped.
        var _ = MemorySegment.NULL.reinterpret(arena, _ -> Reference.reachabilityFence(backing));
        Optional<MemorySegment> own = ArrayBytes.own(array);
        this.shared = own.isPresent();
        MemorySegment memory;
        if (shared) {
            memory = own.get().reinterpret(arena, null);
        } else {
            memory = arena.allocate(array.size() * dtype.byteSize(), Long.BYTES);
            ArrayBytes.read(array, memory);
        }
        whole = Tensor.wrap(memory, dtype, array.getShape().getShape());
        view = whole.reshape(whole.shape());
        handle = array.stopGradient();
        handle.detach();
        NDScope.unregister(handle);
    }

    /**
     * Lends an array.
     *
     * @throws IllegalArgumentException if it is sparse, has 2 GiB or more, or has a type that Rankwire lacks
     */
    public static NDTensor of(NDArray array) {
        return new NDTensor(array);
    }

    /**
     * Copies a tensor into a new array on the manager's device, after waiting like a read.
     *
     * @throws IllegalArgumentException if it has 2 GiB or more, or is of a type that DJL's PyTorch engine lacks:
     *     {@code BFLOAT16} or {@code INT16}
     */
    public static NDArray copyToNDArray(Tensor tensor, NDManager manager) {
        DataType type = ArrayBytes.dataType(present(tensor, "the tensor").dtype());
        ArrayBytes.checkSize("the tensor", tensor.byteSize());
        ByteBuffer buffer = present(manager, "the manager").allocateDirect((int) tensor.byteSize());
        MemorySegment.ofBuffer(buffer).copyFrom(tensor.readOnlySegment());
        return manager.create(buffer, new Shape(tensor.shape()), type);
    }

    /** Returns the tensor, which {@link #close} closes. */
    public Tensor tensor() {
        return view;
    }

    /** Returns whether the tensor is the array's own memory, and not a copy. */
    public boolean sharesMemory() {
        return shared;
    }

    /**
     * Waits for the tensor's pending operations, and ends the loan. The array then holds the tensor's values. If a receive
     * has failed unnoticed, this throws its error, and the loan ends all the same.
     */
    @Override
    public void close() {
        if (!arena.scope().isAlive()) {
            return;
        }
        try (handle;
                arena;
                whole) {
            MemorySegment memory = whole.segment();
            // A write would spoil an array that a backward pass still needs, and a broadcast one refuses it.
            if (!shared && !ArrayBytes.holds(handle, memory)) {
                ArrayBytes.write(memory, handle);
            }
        }
    }
}
