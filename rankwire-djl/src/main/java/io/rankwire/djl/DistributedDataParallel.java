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
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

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
 * <p>Every method but {@link #steps} and {@link #close} is a collective. Call them from one thread, while no {@link GradientCollector} is
 * open. DJL allows one collector per JVM, so each rank needs a process of its own.
 */
public final class DistributedDataParallel implements AutoCloseable {
    /** The same as PyTorch's. */
    private static final long DEFAULT_BUCKET_BYTES = 25 << 20;

    private final ProcessGroup group;
    private final Trainer trainer;
    private final long bucketBytes;

    /** With their names, in the block's order. */
    private final Map<Parameter, String> parameters = new LinkedHashMap<>();

    private final TrainerParameters updated;
    private final @Nullable OptimizerState optimizer;
    private final BatchWeights weights = new BatchWeights(parameters.keySet());

    private List<Parameter> trained;
    private Buckets buckets;
    private boolean rankLost;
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
        this.updated = new TrainerParameters(trainer);
        updated.updateInOrder(parameters.keySet());
        requireOwnArrays();
        requireSameModel();
        this.optimizer = updated.optimizer()
                .map(own -> new OptimizerState(own, List.copyOf(parameters.keySet())))
                .orElse(null);
        int root = chooseRoot();
        int[] steps = {steps()};
        group.broadcast(Tensor.wrap(steps), root);
        if (optimizer == null) {
            broadcastParameters(root);
        } else {
            optimizer.broadcast(group, root, trainer.getManager(), () -> broadcastParameters(root));
        }
        updated.counter.steps = steps[0];
        this.buckets = bucketsFor(trained);
        if (group.newcomers().length > 0) {
            clearGradients();
        }
    }

    /**
     * Gives every rank the parameters of rank 0, frozen ones too, and the state of its optimizer. From then on the trainer
     * updates the parameters in the block's order. It must be initialized, and have one device.
     *
     * <p>In a group that has {@linkplain ProcessGroup#newcomers newcomers}, the state is that of the member which has taken
     * the most steps, and all gradients are cleared. Training then goes on from {@link #steps}.
     *
     * @throws MismatchException on all ranks, if their models differ in a parameter's name, type or shape, or their
     *     optimizers in class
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
     * <p>All ranks get as many batches, and each record is in one of them. In the last steps the batches may be smaller than
     * {@code batchSize}, and differ by one record between ranks. What such a batch adds to the gradients is scaled so that
     * all records of the step count alike, given a loss that is a mean over the batch. With a batch size of 1, a rank for
     * which no record is left repeats one, which counts for nothing.
     *
     * @param dataset all the records, the same on every rank
     * @param batchSize the records per step on each rank
     * @throws MismatchException on all ranks, if they differ in the number of records or in an argument
     */
    public Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize) throws IOException, TranslateException {
        return shard(dataset, batchSize, Remainder.USE);
    }

    /** Like {@link #shard(RandomAccessDataset, int)}, but shuffled. Pass a new seed for each epoch, such as its number. */
    public Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize, long seed)
            throws IOException, TranslateException {
        return shard(dataset, batchSize, seed, Remainder.USE);
    }

    /** Like {@link #shard(RandomAccessDataset, int)}, but can leave out the records that do not divide among the ranks. */
    public Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize, Remainder remainder)
            throws IOException, TranslateException {
        return shard(dataset, batchSize, OptionalLong.empty(), remainder);
    }

    /** Like {@link #shard(RandomAccessDataset, int, Remainder)}, but shuffled. */
    public Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize, long seed, Remainder remainder)
            throws IOException, TranslateException {
        return shard(dataset, batchSize, OptionalLong.of(seed), remainder);
    }

    private Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize, OptionalLong seed, Remainder remainder)
            throws IOException, TranslateException {
        checkOpen();
        positive(batchSize, "the batch size");
        present(remainder, "the remainder");
        present(dataset, "the dataset").prepare();
        Agreement.require(
                group,
                List.of(
                        dataset.size() + " records",
                        "the batch size " + batchSize,
                        seed.isPresent() ? "the seed " + seed.getAsLong() : "no seed",
                        "Remainder." + remainder),
                "give every rank the whole dataset and the same arguments");
        if (dataset.size() < group.size()) {
            throw new IllegalArgumentException(
                    "the dataset needs a record for each of " + group.size() + " ranks, but has " + dataset.size());
        }
        int records = Math.toIntExact(dataset.size());
        int used = remainder == Remainder.DROP ? records - records % group.size() : records;
        ShardSampler sampler = new ShardSampler(group.rank(), group.size(), batchSize, seed, used);
        Iterable<Batch> batches = dataset.getData(
                trainer.getManager(), sampler, trainer.getExecutorService().orElse(null));
        return new Shard(batches.iterator(), sampler);
    }

    /**
     * Replaces each gradient by its mean over the ranks, and likewise the running statistics of batch normalization. Call
     * it between the backward pass and {@link Trainer#step}. A parameter that a rank did not use counts as zero there. If
     * this throws, the gradients are still this rank's own.
     *
     * @throws MismatchException on all ranks, if they have frozen different parameters, or the last step has left them with
     *     different values
     * @throws IllegalStateException if the batches have weights, and one was read before the backward pass of the last, or
     *     is used for a second step
     */
    public void averageGradients() {
        checkOpen();
        requireOwnArrays();
        if (!weights.finishStep()) {
            throw new IllegalStateException(
                    "rank " + group.rank() + ": the records do not divide among the ranks, so some"
                            + " batches have weights, but a batch was read ahead of its turn or used again, and its gradients"
                            + " cannot be told from another's; read, train on and close each batch before reading the next, or"
                            + " pass Remainder.DROP to shard");
        }
        try {
            requireNoDrift();
            List<Parameter> now = trainable();
            if (!now.equals(trained)) {
                Buckets next = bucketsFor(now);
                buckets.close();
                buckets = next;
                trained = now;
            }
            try (var _ = new NDScope()) {
                buckets.exchange(averaged(trained), bucket -> group.allReduceAsync(bucket, ReduceOp.AVG));
            }
        } catch (PeerLostException e) {
            rankLost = true;
            throw e;
        }
    }

    /** Returns how many steps the trainer has taken, which is the same on all ranks. It is no collective. */
    public int steps() {
        return updated.counter.steps;
    }

    /** Frees the buckets. The group and the trainer stay open. */
    @Override
    public void close() {
        closed = true;
        weights.close();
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

    /** A trainer that works on other arrays than those averaged here would follow this rank's gradients alone. */
    private void requireOwnArrays() {
        parameters.forEach((parameter, name) -> {
            if (!updated.usesArrayOf(parameter)) {
                throw new IllegalStateException(
                        "rank " + group.rank() + ": the parameter " + name
                                + " has got a new array, which the trainer does not use; load a model before making its trainer");
            }
        });
        long extra = updated.countTrainedBeyond(parameters.keySet());
        if (extra > 0) {
            throw new IllegalStateException("rank " + group.rank() + ": the trainer has " + (parameters.size() + extra)
                    + " parameters, but its block had " + parameters.size()
                    + "; freeze those outside the block, or add them to it, make a new trainer and call"
                    + " DistributedDataParallel.of again");
        }
    }

    /** Compares what is frozen, and the values that the last step could change or the next can. */
    private void requireNoDrift() {
        Set<Parameter> stepped = Set.copyOf(trained);
        List<String> facts = new ArrayList<>();
        parameters.forEach((parameter, name) -> {
            boolean changes = (parameter.requiresGradient() || stepped.contains(parameter)) && !isStatistic(parameter);
            facts.add((parameter.requiresGradient() ? "" : "frozen ")
                    + name
                    + (changes
                            ? " with the checksum " + Integer.toHexString(ArrayBytes.checksum(parameter.getArray()))
                            : ""));
        });
        Agreement.check(
                group,
                facts,
                "on every rank freeze the same parameters, use the same optimizer settings and kind of processor, and"
                        + " call averageGradients before each step");
    }

    private void requireSameModel() {
        List<String> facts = new ArrayList<>(List.of("buckets of " + bucketBytes + " bytes"));
        parameters.forEach((parameter, name) -> facts.add((parameter.requiresGradient() ? "" : "frozen ") + name + " "
                + parameter.getArray().getDataType() + parameter.getArray().getShape()));
        updated.optimizer()
                .ifPresent(optimizer ->
                        facts.add("the optimizer " + optimizer.getClass().getName()));
        Agreement.require(group, facts, "build the same model on every rank");
    }

    /** One that came in the last repair may have no state yet either, so the steps decide among the members. */
    private int chooseRoot() {
        int[] newcomers = group.newcomers();
        if (newcomers.length == 0) {
            return 0;
        }
        int[] steps = new int[group.size()];
        group.allGather(Tensor.wrap(steps), Tensor.wrap(new int[] {steps()}));
        for (int newcomer : newcomers) {
            steps[newcomer] = -1;
        }
        return IntStream.range(0, steps.length)
                .reduce((best, rank) -> steps[rank] > steps[best] ? rank : best)
                .orElseThrow();
    }

    /** The step that failed is done again by all, so what the survivors have of it must not count twice. */
    private void clearGradients() {
        try (var _ = new NDScope()) {
            for (Parameter parameter : trained) {
                NDArray gradient = parameter.getArray().getGradient();
                try (Arena arena = Arena.ofConfined()) {
                    ArrayBytes.write(
                            arena.allocate(
                                    gradient.size() * gradient.getDataType().getNumOfBytes()),
                            gradient);
                }
            }
        }
    }

    private void broadcastParameters(int root) {
        List<NDArray> values =
                parameters.keySet().stream().map(Parameter::getArray).toList();
        try (Buckets all = new Buckets(values, bucketBytes)) {
            all.exchange(values, bucket -> group.broadcastAsync(bucket, root));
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
            if (isStatistic(parameter)) {
                arrays.add(parameter.getArray());
            }
        }
        return arrays;
    }

    private static boolean isStatistic(Parameter parameter) {
        return parameter.getType() == Parameter.Type.RUNNING_MEAN || parameter.getType() == Parameter.Type.RUNNING_VAR;
    }

    /** One pass over this rank's batches. Like DJL's own, it does not start again. */
    private final class Shard implements Iterable<Batch> {
        private final Iterator<Batch> batches;
        private final ShardSampler sampler;
        private final BatchWeights.Epoch epoch;
        private int step;

        Shard(Iterator<Batch> batches, ShardSampler sampler) {
            this.batches = batches;
            this.sampler = sampler;
            this.epoch = new BatchWeights.Epoch(sampler.used() % sampler.ranks() != 0);
        }

        @Override
        public Iterator<Batch> iterator() {
            return new Iterator<>() {
                @Override
                public boolean hasNext() {
                    return batches.hasNext();
                }

                @Override
                public Batch next() {
                    if (rankLost || closed) {
                        throw new IllegalStateException("rank " + group.rank() + ": these batches are for "
                                + (rankLost
                                        ? "a group that has lost a rank"
                                        : "a DistributedDataParallel that is closed")
                                + "; call shard on a new DistributedDataParallel, so that no record is left out");
                    }
                    return weights.attach(batches.next(), sampler.weight(step++), epoch);
                }
            };
        }
    }
}
