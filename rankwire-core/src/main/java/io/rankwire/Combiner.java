package io.rankwire;

/**
 * A program's own reduction operator. One rank applies its own to all the ranks' tensors, from left to right, so it need be neither
 * commutative nor associative. If it throws, the collective fails on every rank, no tensor changes, and the group works on.
 */
@FunctionalInterface
public interface Combiner {
    /**
     * Combines the next rank's tensor into that of the ranks before it. Both are whole, contiguous copies on the CPU, and are valid
     * only during this call. Using the tensor that the collective was given throws {@link TensorInUseException}.
     */
    void combine(Tensor accumulated, Tensor next);
}
