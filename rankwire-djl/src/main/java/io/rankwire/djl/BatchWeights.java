package io.rankwire.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDScope;
import ai.djl.nn.Parameter;
import ai.djl.training.dataset.Batch;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Scales what a batch adds to the gradients, for the steps in which the ranks' batches differ in size. DJL has no hook on the
 * loss, so a batch is credited with what is added from the first use of its data until it is closed, another is used, or the
 * gradients are averaged. For one thread.
 */
final class BatchWeights implements AutoCloseable {
    private final Collection<Parameter> parameters;

    /** Copies of the gradients from before the current batch. Empty unless it has a weight and follows other batches. */
    private final Map<Parameter, NDArray> earlier = new HashMap<>();

    private @Nullable Weighted current;
    private boolean accumulating;
    private boolean closed;

    BatchWeights(Collection<Parameter> parameters) {
        this.parameters = parameters;
    }

    /** Returns a batch to use in place of the given one. */
    Batch attach(Batch batch, double weight) {
        return new Weighted(batch, weight);
    }

    /** Call this before the gradients are averaged. */
    void finishStep() {
        applyWeight();
        accumulating = false;
    }

    private void begin(Weighted batch) {
        applyWeight();
        if (accumulating && batch.weight != 1) {
            try (var _ = new NDScope()) {
                for (Parameter parameter : parameters) {
                    if (parameter.requiresGradient()) {
                        NDArray copy = parameter.getArray().getGradient().duplicate();
                        NDScope.unregister(copy);
                        earlier.put(parameter, copy);
                    }
                }
            }
        }
        current = batch;
        accumulating = true;
    }

    private void applyWeight() {
        if (current != null && current.weight != 1) {
            try (var _ = new NDScope()) {
                for (Parameter parameter : parameters) {
                    if (parameter.requiresGradient()) {
                        NDArray gradient = parameter.getArray().getGradient().muli(current.weight);
                        NDArray before = earlier.get(parameter);
                        if (before != null) {
                            gradient.addi(before.muli(1 - current.weight));
                        }
                    }
                }
            }
        }
        forgetBatch();
    }

    private void forgetBatch() {
        earlier.values().forEach(NDArray::close);
        earlier.clear();
        current = null;
    }

    @Override
    public void close() {
        closed = true;
        forgetBatch();
    }

    /** A batch does not reveal its batchifiers, so the original does the splitting. */
    private final class Weighted extends Batch {
        private final Batch original;
        private final double weight;
        private boolean used;

        Weighted(Batch original, double weight) {
            super(
                    original.getManager(),
                    original.getData(),
                    original.getLabels(),
                    original.getSize(),
                    null,
                    null,
                    original.getProgress(),
                    original.getProgressTotal(),
                    original.getIndices());
            this.original = original;
            this.weight = weight;
        }

        @Override
        public NDList getData() {
            use();
            return super.getData();
        }

        @Override
        public Batch[] split(Device[] devices, boolean evenSplit) {
            use();
            return original.split(devices, evenSplit);
        }

        private void use() {
            if (!used && !closed) {
                used = true;
                begin(this);
            }
        }

        @Override
        public void close() {
            if (equals(current)) {
                applyWeight();
            }
            super.close();
        }
    }
}
