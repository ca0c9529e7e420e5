package io.rankwire.djl;

import static io.rankwire.djl.Arguments.positive;
import static io.rankwire.djl.Arguments.present;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDScope;
import ai.djl.nn.Parameter;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.translate.TranslateException;
import ai.djl.util.Pair;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/**
 * Trains one model on all the ranks of a group, each on its own part of every batch. Their parameters stay bit-identical.
 *
 * {@snippet :
 * try (DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
 *     for (int epoch = 0; epoch < epochs; epoch++) {
 *         for (Batch batch : parallel.shard(dataset, 32, epoch)) {
 *             EasyTrain.trainBatch(trainer, batch);
 *             parallel.averageGradients();
 *             trainer.step();
 *             batch.close();
 *         }
 *     }
 * }
 * }
 *
 * <p>Every method but {@link #close} is a collective. Call them from one thread, while no {@link GradientCollector} is
 * open. DJL allows one collector per JVM, so each rank needs a process of its own.
 */
public final class DistributedDataParallel implements AutoCloseable {
    /** The same as PyTorch's. */
    private static final long DEFAULT_BUCKET_BYTES = 25 << 20;

    private final ProcessGroup group;
    private final Trainer trainer;
    private final long bucketBytes;

    /** With their names, in the block's order. The order in which an optimizer sees them differs between processes. */
    private final Map<Parameter, String> parameters = new LinkedHashMap<>();

    private List<Parameter> trained;
    private Buckets buckets;
    private boolean closed;

    private DistributedDataParallel(ProcessGroup group, Trainer trainer, long bucketBytes) {
        this.group = present(group, "the group");
        this.trainer = present(trainer, "the trainer");
        this.bucketBytes = bucketBytes;
        positive(bucketBytes, "the bucket size");
        for (Pair<String, Parameter> named : trainer.getModel().getBlock().getParameters()) {
            check(named.getValue(), "rank " + group.rank() + ": the parameter " + named.getKey());
            parameters.putIfAbsent(named.getValue(), named.getKey());
        }
        this.trained = trainable();
        requireSameModel();
        broadcastParameters();
        this.buckets = bucketsFor(trained);
    }

    /**
     * Gives every rank's model the parameters of rank 0's, frozen ones too. The trainer must be initialized, and have
     * one device.
     *
     * @throws MismatchException on all ranks, if their models differ in a parameter's name, type or shape
     */
    public static DistributedDataParallel of(ProcessGroup group, Trainer trainer) {
        return of(group, trainer, DEFAULT_BUCKET_BYTES);
    }

    /** Like {@link #of(ProcessGroup, Trainer)}, with buckets of up to this size in place of 25 MiB. */
    public static DistributedDataParallel of(ProcessGroup group, Trainer trainer, long bucketBytes) {
        return new DistributedDataParallel(group, trainer, bucketBytes);
    }

    /**
     * Returns this rank's batches for one epoch, in the dataset's order. The dataset's own sampler is not used.
     *
     * <p>All ranks get as many batches, of equal sizes. The last may be smaller than {@code batchSize}, and the fewer than
     * {@code group.size()} records that cannot be shared out evenly are left out.
     *
     * @param dataset all the records, the same on every rank
     * @param batchSize the records per step on each rank
     * @throws MismatchException on all ranks, if they differ in the number of records or in an argument
     */
    public Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize) throws IOException, TranslateException {
        return shard(dataset, batchSize, OptionalLong.empty());
    }

    /** Like {@link #shard(RandomAccessDataset, int)}, but shuffled. Pass a new seed for each epoch, such as its number. */
    public Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize, long seed)
            throws IOException, TranslateException {
        return shard(dataset, batchSize, OptionalLong.of(seed));
    }

    private Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize, OptionalLong seed)
            throws IOException, TranslateException {
        checkOpen();
        positive(batchSize, "the batch size");
        present(dataset, "the dataset").prepare();
        Agreement.require(
                group,
                List.of(
                        dataset.size() + " records",
                        "the batch size " + batchSize,
                        seed.isPresent() ? "the seed " + seed.getAsLong() : "no seed"),
                "give every rank the whole dataset and the same arguments");
        if (dataset.size() < group.size()) {
            throw new IllegalArgumentException(
                    "the dataset needs a record for each of " + group.size() + " ranks, but has " + dataset.size());
        }
        return dataset.getData(
                trainer.getManager(),
                new ShardSampler(group.rank(), group.size(), batchSize, seed),
                trainer.getExecutorService().orElse(null));
    }

    /**
     * Replaces each gradient by its mean over the ranks, and likewise the running statistics of batch normalization. Call
     * it between the backward pass and {@link Trainer#step}. A parameter that a rank did not use counts as zero there. If
     * this throws, nothing has changed on this rank.
     */
    public void averageGradients() {
        checkOpen();
        List<Parameter> now = trainable();
        if (!now.equals(trained)) {
            requireSameModel();
            Buckets next = bucketsFor(now);
            buckets.close();
            buckets = next;
            trained = now;
        }
        try (var _ = new NDScope()) {
            buckets.exchange(averaged(trained), bucket -> group.allReduceAsync(bucket, ReduceOp.AVG));
        }
    }

    /** Frees the buckets. The group and the trainer stay open. */
    @Override
    public void close() {
        closed = true;
        buckets.close();
    }

    private void checkOpen() {
        if (closed) {
            throw new IllegalStateException("rank " + group.rank() + ": this DistributedDataParallel is closed");
        }
    }

    /** On any other device, the trainer works on private copies whose gradients cannot be reached. */
    private void check(Parameter parameter, String name) {
        if (!parameter.isInitialized()) {
            throw new IllegalArgumentException(name + " is not initialized; call trainer.initialize first");
        }
        ArrayBytes.check(parameter.getArray(), name);
        List<Device> devices = List.of(trainer.getDevices());
        Device device = parameter.getArray().getDevice();
        if (!devices.equals(List.of(device))) {
            throw new IllegalArgumentException(name + " is on " + device + ", but the trainer uses " + devices
                    + "; give the model and the trainer the same one device, and start a rank for each device");
        }
    }

    private void requireSameModel() {
        List<String> facts = new ArrayList<>(List.of("buckets of " + bucketBytes + " bytes"));
        parameters.forEach((parameter, name) -> facts.add((parameter.requiresGradient() ? "" : "frozen ") + name + " "
                + parameter.getArray().getDataType() + parameter.getArray().getShape()));
        Agreement.require(group, facts, "build the same model on every rank");
    }

    private void broadcastParameters() {
        List<NDArray> values =
                parameters.keySet().stream().map(Parameter::getArray).toList();
        try (Buckets all = new Buckets(values, bucketBytes)) {
            all.exchange(values, bucket -> group.broadcastAsync(bucket, 0));
        }
    }

    private List<Parameter> trainable() {
        return parameters.keySet().stream().filter(Parameter::requiresGradient).toList();
    }

    /**
     * Until a backward pass has reached a parameter, DJL answers for its gradient with zeros that belong to nothing, and
     * a mean written there would be lost. So each first gets a backward pass that adds zero.
     */
    private Buckets bucketsFor(List<Parameter> chosen) {
        try (var _ = new NDScope();
                GradientCollector collector = trainer.newGradientCollector()) {
            chosen.forEach(
                    parameter -> collector.backward(parameter.getArray().sum().mul(0)));
            return new Buckets(averaged(chosen), bucketBytes);
        }
    }

    /** The gradients are new handles, for the caller's scope to close. */
    private List<NDArray> averaged(List<Parameter> chosen) {
        List<NDArray> arrays = new ArrayList<>();
        chosen.forEach(parameter -> arrays.add(parameter.getArray().getGradient()));
        for (Parameter parameter : parameters.keySet()) {
            Parameter.Type type = parameter.getType();
            if (type == Parameter.Type.RUNNING_MEAN || type == Parameter.Type.RUNNING_VAR) {
                arrays.add(parameter.getArray());
            }
        }
        return arrays;
    }
}
