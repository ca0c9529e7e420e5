package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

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
import ai.djl.util.PairList;
import io.rankwire.MismatchException;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import java.util.Arrays;
import java.util.List;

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

    private void mistakesAreRefused() {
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
    }

    private void survivorsKeepTheirGradientsAndCarryOn() {
        NDArray array = ramp(DataType.FLOAT32);
        try (Trainer trainer = trainer(new Bag(List.of(array)))) {
            try (DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
                if (world.rank() == 2) {
                    return;
                }
                backward(array, 1 + world.rank());
                assertThatThrownBy(parallel::averageGradients).isInstanceOf(PeerLostException.class);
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

    private ArrayDataset dataset(int records) {
        NDArray x = manager.arange(2f * records).reshape(records, 2).sin();
        return new ArrayDataset.Builder()
                .setData(x)
                .optLabels(x.sum(new int[] {1}))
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
        Trainer trainer = trainer(block, Device.cpu());
        trainer.initialize(new Shape(1, 2));
        return trainer;
    }

    private static Trainer trainer(Block block, Device... devices) {
        Model model = Model.newInstance("test");
        model.setBlock(block);
        return model.newTrainer(new DefaultTrainingConfig(Loss.l2Loss()).optDevices(devices));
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
