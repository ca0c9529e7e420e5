package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Batch;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import java.util.Arrays;

/** Trains twice. In the second run rank 0 crashes in the middle of an epoch, and is replaced. */
final class Replaced {
    private static final int EPOCHS = 3;

    /** They do not divide among two ranks, so the last batches of an epoch have weights. */
    private static final int RECORDS = 13;

    private static final int BATCH_SIZE = 2;
    private static final int STEPS_PER_EPOCH = 4;
    private static final int NEVER = -1;

    private Replaced() {}

    public static void main(String[] args) throws Exception {
        try (ProcessGroup world = Rankwire.init()) {
            if (world.newcomers().length > 0) {
                System.out.println(train(world, NEVER));
                return;
            }
            String unbroken = train(world, NEVER);
            assertThat(train(world, world.rank() == 0 ? STEPS_PER_EPOCH + 2 : NEVER))
                    .isEqualTo(unbroken);
            System.out.println(unbroken);
        }
    }

    /** Returns the parameters at the end. */
    private static String train(ProcessGroup world, int crashStep) throws Exception {
        Engine.getInstance().setRandomSeed(world.rank());
        try (Model model = Model.newInstance("test")) {
            model.setBlock(Linear.builder().setUnits(1).build());
            Trainer trainer = model.newTrainer(new DefaultTrainingConfig(Loss.l2Loss())
                    .optOptimizer(Optimizer.adam().build()));
            trainer.initialize(new Shape(1, 2));
            NDArray x = model.getNDManager()
                    .arange(2f * RECORDS)
                    .reshape(RECORDS, 2)
                    .sin();
            ArrayDataset dataset = new ArrayDataset.Builder()
                    .setData(x)
                    .optLabels(x.sum(new int[] {1}, true))
                    .setSampling(1, true)
                    .build();
            for (ProcessGroup group = world; ; group = group.repair()) {
                try (DistributedDataParallel parallel = DistributedDataParallel.of(group, trainer)) {
                    resume(parallel, trainer, dataset, crashStep);
                    assertThat(parallel.steps()).isEqualTo(EPOCHS * STEPS_PER_EPOCH);
                    return model.getBlock().getParameters().values().stream()
                            .map(parameter ->
                                    Arrays.toString(parameter.getArray().toFloatArray()))
                            .toList()
                            .toString();
                } catch (PeerLostException e) {
                    assertThat(e.rank()).isZero();
                }
            }
        }
    }

    private static void resume(DistributedDataParallel parallel, Trainer trainer, ArrayDataset dataset, int crashStep)
            throws Exception {
        for (int epoch = parallel.steps() / STEPS_PER_EPOCH; epoch < EPOCHS; epoch++) {
            int step = epoch * STEPS_PER_EPOCH;
            for (Batch batch : parallel.shard(dataset, BATCH_SIZE, epoch)) {
                try (batch) {
                    if (step == crashStep) {
                        Runtime.getRuntime().halt(Ranks.CRASH);
                    }
                    if (step++ == parallel.steps()) {
                        EasyTrain.trainBatch(trainer, batch);
                        parallel.averageGradients();
                        trainer.step();
                    }
                }
            }
        }
    }
}
