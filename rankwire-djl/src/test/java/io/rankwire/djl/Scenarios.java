package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Batch;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.util.PairList;
import io.rankwire.MismatchException;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What each of the three ranks of {@link DistributedDataParallelTest} runs. */
record Scenarios(ProcessGroup world, NDManager manager) {
    public static void main(String[] args) throws Exception {
        try (ProcessGroup world = Rankwire.init();
                NDManager manager = NDManager.newBaseManager()) {
            Engine.getInstance().setRandomSeed(world.rank());
            Scenarios scenarios = new Scenarios(world, manager);
            for (long bucketBytes : new long[] {1, 40, 1 << 20}) {
                scenarios.averagesEveryTypeAndLayout(bucketBytes);
            }
            scenarios.averagesWhatOnlyOneRankUsedOrWasFrozenAtFirst();
            scenarios.batchNormalizationAndAdamStayIdentical();
            for (Optimizer optimizer : optimizers()) {
                scenarios.freezingAndUnfreezingLeaveTheRanksIdentical(optimizer);
            }
            for (Optimizer optimizer : optimizers()) {
                scenarios.ranksThatAreStepsApartTakeRankZerosOptimizerState(optimizer);
            }
            scenarios.stepsCountAlthoughNoParameterIsTrainedInAll();
            scenarios.aParameterThatOneRankNeverUsedIsUpdatedThereToo();
            scenarios.everyRecordCountsAlike(23, 4);
            scenarios.everyRecordCountsAlike(13, 4);
            scenarios.everyRecordCountsAlike(7, 1);
            scenarios.accumulatedBatchesKeepTheirOwnWeights();
            scenarios.batchesOutOfTurnAreRefusedIfTheyHaveWeights();
            scenarios.aFrozenBackboneMayBeOutsideTheBlock();
            scenarios.theRemainderIsDroppedOnRequest();
            scenarios.driftIsAnErrorOnAllRanks();
            scenarios.allRanksNameADifference();
            scenarios.mistakesAreRefused();
            scenarios.survivorsKeepTheirGradientsAndCarryOn();
        }
        System.out.println("passed");
    }

    private void averagesEveryTypeAndLayout(long bucketBytes) {
        List<NDArray> arrays = List.of(
                ramp(DataType.FLOAT32),
                ramp(DataType.FLOAT32).transpose().stopGradient(),
                manager.create(1f + world.rank()),
                ramp(DataType.FLOAT64),
                ramp(DataType.FLOAT16),
                ramp(DataType.FLOAT32));
        List<NDArray> rankZeros =
                arrays.stream().map(array -> array.div(1 + world.rank())).toList();
        try (Trainer trainer = trainer(new Bag(arrays));
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer, bucketBytes)) {
            assertThat(arrays).isEqualTo(rankZeros);
            // The gradient is 2 * (1 + rank) * x, and its mean 4 * x.
            arrays.forEach(array -> backward(array, 1 + world.rank()));
            int managed = manager.getManagedArrays().size();

            parallel.averageGradients();

            assertThat(manager.getManagedArrays()).hasSize(managed);
            arrays.forEach(array -> assertThat(array.getGradient()).isEqualTo(array.mul(4)));
        }
    }

    private void averagesWhatOnlyOneRankUsedOrWasFrozenAtFirst() {
        List<NDArray> arrays = List.of(ramp(DataType.FLOAT32), ramp(DataType.FLOAT32));
        Block block = new Bag(arrays);
        Parameter late = block.getParameters().valueAt(1);
        late.freeze(true);
        try (Trainer trainer = trainer(block);
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            assertThat(late.getArray().toFloatArray()).containsExactly(0, 1, 2, 3, 4, 5);
            for (NDArray array : arrays) {
                if (world.rank() == 1) {
                    backward(array, 3);
                }
                parallel.averageGradients();
                assertThat(array.getGradient()).isEqualTo(array.mul(2));
                late.freeze(false);
            }
        }
    }

    private void batchNormalizationAndAdamStayIdentical() throws Exception {
        Block block = new SequentialBlock()
                .add(Linear.builder().setUnits(4).build())
                .add(BatchNorm.builder().build())
                .add(Linear.builder().setUnits(1).build());
        try (Trainer trainer = trainer(block);
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            String before = values(block);
            int steps = 0;
            for (Batch batch : parallel.shard(dataset(43), 4)) {
                EasyTrain.trainBatch(trainer, batch);
                parallel.averageGradients();
                trainer.step();
                batch.close();
                steps++;
            }
            assertThat(steps).isEqualTo(4);
            assertThat(world.allGatherStrings(values(block)))
                    .containsOnly(values(block))
                    .doesNotContain(before);
        }
    }

    /** All that DJL's PyTorch engine has, with a learning rate that changes at every step. */
    private static List<Optimizer> optimizers() {
        Tracker rate = Tracker.factor().setBaseValue(0.05f).setFactor(0.8f).build();
        return List.of(
                Optimizer.adam().optLearningRateTracker(rate).build(),
                Optimizer.adamW().optLearningRateTracker(rate).build(),
                Optimizer.sgd().setLearningRateTracker(rate).optMomentum(0.9f).build());
    }

    private void freezingAndUnfreezingLeaveTheRanksIdentical(Optimizer optimizer) {
        List<Block> layers = layers(12);
        Block block = new SequentialBlock().addAll(layers);
        Random choice = new Random(1);
        try (Trainer trainer = trainer(block, optimizer);
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            for (int step = 0; step < 12; step++) {
                layers.subList(1, 12).forEach(layer -> layer.freezeParameters(choice.nextBoolean()));
                step(trainer, parallel);
                assertIdentical(block);
            }
        }
    }

    private void stepsCountAlthoughNoParameterIsTrainedInAll() {
        List<Block> layers = layers(2);
        try (Trainer trainer =
                trainer(new SequentialBlock().addAll(layers), optimizers().getFirst())) {
            for (int step = 0; step < 4; step++) {
                try (DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
                    layers.get(0).freezeParameters(step % 2 == 0);
                    layers.get(1).freezeParameters(step % 2 == 1);
                    step(trainer, parallel);
                    assertThat(parallel.steps()).isEqualTo(step + 1);
                }
            }
        }
    }

    /** As survivors can be. Rank 1 has no state yet, and rank 2 has some that rank 0 lacks. */
    private void ranksThatAreStepsApartTakeRankZerosOptimizerState(Optimizer optimizer) {
        List<Block> layers = layers(2);
        Block block = new SequentialBlock().addAll(layers);
        try (Trainer trainer = trainer(block, optimizer)) {
            layers.getFirst().freezeParameters(world.rank() == 0);
            for (int step = 0; step < new int[] {2, 0, 3}[world.rank()]; step++) {
                backward(trainer);
                trainer.step();
            }
            block.freezeParameters(false);
            try (DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
                step(trainer, parallel);
                step(trainer, parallel);
                assertIdentical(block);
            }
        }
    }

    /** Without {@code initialize}, a trainer learns of a parameter only from a forward pass. */
    private void aParameterThatOneRankNeverUsedIsUpdatedThereToo() {
        Block block = layers(1).getFirst();
        block.initialize(manager, DataType.FLOAT32, new Shape(1, 2));
        try (Trainer trainer = trainer(block, Device.cpu());
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            for (int step = 0; step < 2; step++) {
                if (world.rank() == 0) {
                    backward(trainer);
                }
                parallel.averageGradients();
                trainer.step();
            }
            assertIdentical(block);
        }
    }

    private void everyRecordCountsAlike(int records, int batchSize) throws Exception {
        Block block = layers(1).getFirst();
        ArrayDataset dataset = dataset(records, 2);
        List<Long> counted = new ArrayList<>();
        try (Trainer trainer = trainer(block);
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            for (Batch batch : parallel.shard(dataset, batchSize, 5)) {
                List<Long> step = recordsOfAllRanks(batch);
                counted.addAll(batchSize == 1 ? step.stream().distinct().toList() : step);
                float[] expected = gradientInOneProcess(trainer, dataset, List.of(step));
                EasyTrain.trainBatch(trainer, batch);
                parallel.averageGradients();
                assertThat(weightGradient(trainer).toFloatArray()).containsExactly(expected, within(1e-5f));
                trainer.step();
                batch.close();
            }
        }
        assertThat(counted.stream().sorted())
                .isEqualTo(LongStream.range(0, records).boxed().toList());
    }

    /** The steps have 12, 7 and 7 records, and all are fetched before the first is used. */
    private void accumulatedBatchesKeepTheirOwnWeights() throws Exception {
        ArrayDataset dataset = dataset(26, 2);
        try (Trainer trainer = trainer(layers(1).getFirst());
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            Iterator<Batch> shard = parallel.shard(dataset, 4).iterator();
            List<Batch> batches = List.of(shard.next(), shard.next(), shard.next());
            float[] expected = gradientInOneProcess(
                    trainer,
                    dataset,
                    batches.stream().map(this::recordsOfAllRanks).toList());
            for (Batch batch : batches) {
                backward(trainer, batch.getData(), batch.getLabels());
            }
            batches.forEach(Batch::close);
            parallel.averageGradients();
            assertThat(weightGradient(trainer).toFloatArray()).containsExactly(expected, within(1e-5f));
        }
    }

    private void batchesOutOfTurnAreRefusedIfTheyHaveWeights() throws Exception {
        // A digit reads that batch's data, b is a backward pass, and s a step.
        for (String program : List.of("01bs", "0b1s", "0bs1bs2bs2bs")) {
            assertThatIllegalStateException()
                    .as(program)
                    .isThrownBy(() -> useBatches(program, Remainder.USE))
                    .withMessageContainingAll("rank " + world.rank(), "Remainder.DROP");
            useBatches(program, Remainder.DROP);
        }
        useBatches("0bs1b2bs", Remainder.USE);
    }

    private void useBatches(String program, Remainder remainder) throws Exception {
        try (Trainer trainer = trainer(layers(1).getFirst());
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            List<Batch> batches = new ArrayList<>();
            parallel.shard(dataset(16, 2), 2, remainder).forEach(batches::add);
            for (int action : program.chars().toArray()) {
                switch (action) {
                    case 'b' -> backward(trainer);
                    case 's' -> {
                        parallel.averageGradients();
                        trainer.step();
                    }
                    default -> assertThat(batches.get(action - '0').getData()).hasSize(1);
                }
            }
        }
    }

    private void aFrozenBackboneMayBeOutsideTheBlock() {
        Block backbone = layers(1).getFirst();
        backbone.initialize(manager, DataType.FLOAT32, new Shape(1, 2));
        backbone.freezeParameters(true);
        Block block = new SequentialBlock() {
            @Override
            protected NDList forwardInternal(
                    ParameterStore store, NDList inputs, boolean training, PairList<String, Object> options) {
                return super.forwardInternal(store, backbone.forward(store, inputs, false), training, options);
            }
        }.addAll(layers(1));
        try (Trainer trainer = trainer(block);
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            step(trainer, parallel);
            step(trainer, parallel);
            assertIdentical(block);

            backbone.freezeParameters(false);
            assertThatIllegalStateException()
                    .isThrownBy(parallel::averageGradients)
                    .withMessageContaining("freeze those outside the block");
        }
    }

    private void theRemainderIsDroppedOnRequest() throws Exception {
        try (Trainer trainer = trainer(layers(1).getFirst());
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            List<List<Long>> steps = new ArrayList<>();
            parallel.shard(dataset(11), 2, Remainder.DROP).forEach(batch -> steps.add(recordsOfAllRanks(batch)));
            assertThat(steps).containsExactly(List.of(0L, 1L, 2L, 3L, 4L, 5L), List.of(6L, 7L, 8L));
        }
    }

    private List<Long> recordsOfAllRanks(Batch batch) {
        String own = batch.getIndices().stream().map(String::valueOf).collect(Collectors.joining(" "));
        return world.allGatherStrings(own).stream()
                .flatMap(indices -> Stream.of(indices.split(" ", -1)))
                .map(Long::valueOf)
                .toList();
    }

    /** Returns the weight's gradient summed over some batches, and leaves all gradients zero. */
    private float[] gradientInOneProcess(Trainer trainer, ArrayDataset dataset, List<List<Long>> batches) {
        for (List<Long> records : batches) {
            Batch whole = dataset.getByIndices(
                    manager.newSubManager(),
                    records.stream().distinct().mapToLong(Long::longValue).toArray());
            backward(trainer, whole.getData(), whole.getLabels());
        }
        float[] gradient = weightGradient(trainer).toFloatArray();
        trainer.getModel()
                .getBlock()
                .getParameters()
                .values()
                .forEach(p -> p.getArray().getGradient().muli(0));
        return gradient;
    }

    private static NDArray weightGradient(Trainer trainer) {
        return trainer.getModel()
                .getBlock()
                .getParameters()
                .get("weight")
                .getArray()
                .getGradient();
    }

    private void driftIsAnErrorOnAllRanks() {
        Block block = layers(1).getFirst();
        Tracker rate = Tracker.fixed(world.rank() == 2 ? 0.2f : 0.1f);
        try (Trainer trainer = trainer(
                        block, Optimizer.sgd().setLearningRateTracker(rate).build());
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            block.getParameters().get("bias").freeze(world.rank() == 1);
            assertThatThrownBy(parallel::averageGradients)
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("rank 1 has frozen bias");
            block.freezeParameters(false);
            step(trainer, parallel);
            assertThatThrownBy(parallel::averageGradients)
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContainingAll("rank 2 has weight with the checksum", "same optimizer settings");
        }
        try (Trainer odd = trainer(block, optimizers().get(world.rank()))) {
            assertThatThrownBy(() -> DistributedDataParallel.of(world, odd))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("rank 1 has the optimizer ai.djl.training.optimizer.AdamW");
        }
    }

    private void allRanksNameADifference() {
        NDArray array = ramp(DataType.FLOAT32);
        try (Trainer odd = trainer(new Bag(List.of(world.rank() == 2 ? array.reshape(3, 2) : array)))) {
            assertThatThrownBy(() -> DistributedDataParallel.of(world, odd))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("rank 2 has p0 float32(3, 2) where rank 0 has p0 float32(2, 3)");
        }
        try (Trainer trainer = trainer(new Bag(List.of(array)));
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            assertThatThrownBy(() -> parallel.shard(dataset(9), 2, world.rank()))
                    .hasMessageContaining("rank 1 has the seed 1 where rank 0 has the seed 0");
            assertThatThrownBy(() -> parallel.shard(dataset(9 + world.rank()), 2))
                    .hasMessageContaining("rank 1 has 10 records");
        }
    }

    private void mistakesAreRefused() throws Exception {
        try (Trainer bare = trainer(Linear.builder().setUnits(1).build(), Device.cpu())) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> DistributedDataParallel.of(world, bare))
                    .withMessageContainingAll("rank " + world.rank(), "weight", "trainer.initialize");
        }
        Block block = new Bag(List.of(ramp(DataType.FLOAT32)));
        try (Trainer wide = trainer(block, Device.cpu(), Device.gpu())) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> DistributedDataParallel.of(world, wide))
                    .withMessageContaining("one device");
        }
        try (Trainer trainer = trainer(block)) {
            DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer);
            assertThatIllegalArgumentException().isThrownBy(() -> parallel.shard(dataset(9), 0));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> parallel.shard(dataset(2), 1))
                    .withMessageContaining("3 ranks, but has 2");
            parallel.close();
            assertThatIllegalStateException().isThrownBy(parallel::averageGradients);
        }
        SequentialBlock growing = new SequentialBlock().addAll(layers(1));
        try (Trainer trainer = trainer(growing);
                DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
            Block added = layers(1).getFirst();
            added.initialize(manager, DataType.FLOAT32, new Shape(1, 2));
            growing.add(added);
            backward(trainer);
            assertThatIllegalStateException()
                    .isThrownBy(parallel::averageGradients)
                    .withMessageContaining("has 4 parameters, but its block had 2");

            Parameter loaded = growing.getParameters().valueAt(0);
            ByteArrayOutputStream saved = new ByteArrayOutputStream();
            loaded.save(new DataOutputStream(saved));
            loaded.load(manager, new DataInputStream(new ByteArrayInputStream(saved.toByteArray())));
            assertThatIllegalStateException()
                    .isThrownBy(parallel::averageGradients)
                    .withMessageContainingAll("weight has got a new array", "load a model before");
        }
    }

    private void survivorsKeepTheirGradientsAndCarryOn() throws Exception {
        NDArray array = ramp(DataType.FLOAT32);
        try (Trainer trainer = trainer(new Bag(List.of(array)))) {
            try (DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
                Iterator<Batch> shard = parallel.shard(dataset(9), 1).iterator();
                if (world.rank() == 2) {
                    return;
                }
                backward(array, 1 + world.rank());
                assertThatThrownBy(parallel::averageGradients).isInstanceOf(PeerLostException.class);
                assertThatIllegalStateException().isThrownBy(shard::next).withMessageContaining("has lost a rank");
            }
            try (DistributedDataParallel parallel = DistributedDataParallel.of(world.shrink(), trainer)) {
                parallel.averageGradients();
                assertThat(array.getGradient()).isEqualTo(array.mul(3));
            }
        }
    }

    /** Returns 0 to 5, times one more than the rank. */
    private NDArray ramp(DataType type) {
        return manager.arange(6f).mul(1 + world.rank()).reshape(2, 3).toType(type, true);
    }

    private static void backward(NDArray array, int factor) {
        try (GradientCollector collector = Engine.getInstance().newGradientCollector()) {
            collector.backward(array.mul(array).mul(factor).sum());
        }
    }

    private static List<Block> layers(int count) {
        return Stream.<Block>generate(() -> Linear.builder().setUnits(2).build())
                .limit(count)
                .toList();
    }

    private void step(Trainer trainer, DistributedDataParallel parallel) {
        backward(trainer);
        parallel.averageGradients();
        trainer.step();
    }

    /** Runs on data that is this rank's own. */
    private void backward(Trainer trainer) {
        NDList x = new NDList(manager.randomNormal(new Shape(4, 2)));
        backward(trainer, x, x);
    }

    private static void backward(Trainer trainer, NDList data, NDList labels) {
        try (GradientCollector collector = trainer.newGradientCollector()) {
            collector.backward(trainer.getLoss().evaluate(labels, trainer.forward(data)));
        }
    }

    private void assertIdentical(Block block) {
        assertThat(world.allGatherStrings(values(block))).containsOnly(values(block));
        assertThat(values(block)).doesNotContain("NaN");
    }

    private ArrayDataset dataset(int records) {
        return dataset(records, 1);
    }

    private ArrayDataset dataset(int records, int labels) {
        NDArray x = manager.arange(2f * records).reshape(records, 2).sin();
        return new ArrayDataset.Builder()
                .setData(x)
                .optLabels(x.sum(new int[] {1}, true).repeat(1, labels))
                .setSampling(1, true)
                .build();
    }

    private static String values(Block block) {
        return block.getParameters().values().stream()
                .map(parameter -> Arrays.toString(parameter.getArray().toFloatArray()))
                .toList()
                .toString();
    }

    private static Trainer trainer(Block block) {
        return trainer(block, Optimizer.adam().build());
    }

    private static Trainer trainer(Block block, Optimizer optimizer) {
        Trainer trainer = trainer(block, new DefaultTrainingConfig(Loss.l2Loss()).optOptimizer(optimizer));
        trainer.initialize(new Shape(1, 2));
        return trainer;
    }

    private static Trainer trainer(Block block, Device... devices) {
        return trainer(block, new DefaultTrainingConfig(Loss.l2Loss()).optDevices(devices));
    }

    private static Trainer trainer(Block block, DefaultTrainingConfig config) {
        Model model = Model.newInstance("test");
        model.setBlock(block);
        return model.newTrainer(config);
    }

    /** A block that only holds parameters. */
    private static final class Bag extends AbstractBlock {
        Bag(List<NDArray> arrays) {
            for (NDArray array : arrays) {
                addParameter(Parameter.builder()
                        .setName("p" + parameters.size())
                        .setType(Parameter.Type.WEIGHT)
                        .optArray(array)
                        .build());
            }
        }

        @Override
        protected NDList forwardInternal(
                ParameterStore store, NDList inputs, boolean training, PairList<String, Object> options) {
            return inputs;
        }

        @Override
        public Shape[] getOutputShapes(Shape[] inputShapes) {
            return inputShapes;
        }
    }
}
