package io.rankwire.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDScope;
import ai.djl.nn.Parameter;
import ai.djl.training.dataset.Batch;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Scales what a batch adds to the gradients, for the steps in which the ranks' batches differ in size. DJL has no hook on the
 * loss, so a batch is credited with what is added from the first use of its data until it is closed, another is used, or the
 * gradients are averaged. For one thread.
 *
 * <p>That is wrong if the program reads ahead. The sign is a batch that has added nothing and is still open when the next is
 * read, or that was read after another and has added nothing by the end of the step.
 */
final class BatchWeights implements AutoCloseable {
    /** The batches of one call of {@code shard}. */
    static final class Epoch {
        private final boolean hasWeights;
        private boolean readAhead;

        Epoch(boolean hasWeights) {
            this.hasWeights = hasWeights;
        }
    }

    private final Collection<Parameter> parameters;

    /** Copies of the gradients from before the current batch. Empty unless it has a weight and follows other batches. */
    private final Map<Parameter, NDArray> earlier = new HashMap<>();

    /** Checksums of the gradients from before the current batch. Empty unless it follows others in an epoch with weights. */
    private List<Integer> earlierChecksums = List.of();

    private @Nullable Weighted current;

    /** The last batch that this step has begun, even if it is closed. */
    private @Nullable Weighted latest;

    /** An open batch with a weight whose data was read again after the last step was averaged. */
    private @Nullable Weighted reread;

    private boolean closed;

    BatchWeights(Collection<Parameter> parameters) {
        this.parameters = parameters;
    }

    /** Returns a batch to use in place of the given one. */
    Batch attach(Batch batch, double weight, Epoch epoch) {
        return new Weighted(batch, weight, epoch);
    }

    /** Call this before the gradients are averaged. Returns false if a weight may have gone to the wrong gradients. */
    boolean finishStep() {
        if (current != null && current.followsItsEpoch) {
            checkForReadingAhead(current.epoch);
        }
        boolean inTurn = latest == null ? reread == null : !latest.epoch.readAhead;
        applyWeight();
        latest = null;
        reread = null;
        return inTurn;
    }

    private void checkForReadingAhead(Epoch epoch) {
        if (epoch.hasWeights && !epoch.readAhead) {
            epoch.readAhead = earlierChecksums.isEmpty()
                    ? !ofGradients(gradient -> gradient.neq(0).any().getBoolean())
                            .contains(true)
                    : earlierChecksums.equals(ofGradients(ArrayBytes::checksum));
        }
    }

    private <T> List<T> ofGradients(Function<NDArray, T> measure) {
        try (var _ = new NDScope()) {
            return parameters.stream()
                    .filter(Parameter::requiresGradient)
                    .map(parameter -> measure.apply(parameter.getArray().getGradient()))
                    .toList();
        }
    }

    private void begin(Weighted batch) {
        if (current != null) {
            checkForReadingAhead(current.epoch);
        }
        applyWeight();
        batch.followsItsEpoch = latest != null && latest.epoch.equals(batch.epoch);
        if (latest != null && batch.epoch.hasWeights) {
            earlierChecksums = ofGradients(ArrayBytes::checksum);
        }
        if (latest != null && batch.weight != 1) {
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
        latest = batch;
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
        earlierChecksums = List.of();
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
        private final Epoch epoch;
        private boolean used;
        private boolean followsItsEpoch;

        Weighted(Batch original, double weight, Epoch epoch) {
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
            this.epoch = epoch;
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
            } else if (weight != 1 && latest == null) {
                reread = this;
            }
        }

        @Override
        public void close() {
            if (equals(current)) {
                applyWeight();
            }
            if (equals(reread)) {
                reread = null;
            }
            super.close();
        }
    }
}
