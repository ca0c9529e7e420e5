import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.*;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.*;
import ai.djl.nn.core.Linear;
import ai.djl.training.*;
import ai.djl.training.dataset.*;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.rankwire.*;
import io.rankwire.djl.DistributedDataParallel;
import java.nio.file.*;
import java.util.*;

/**
 * Trains a network to tell three rings apart. The ranks share each batch of 64, so any number of them that divides it
 * learns the same. With a folder as the argument, each rank saves its parameters there.
 *
 * <pre>
 * ./build -q -pl rankwire-djl -am package
 * OMP_NUM_THREADS=1 DJL_OFFLINE=true OPT_OUT_TRACKING=true ./rankwire run -n 2 -J-Dai.djl.offline=true \
 *     -cp "rankwire-djl/target/classes:$(cat rankwire-djl/target/classpath)" examples/djl/Classifier.java
 * </pre>
 */
public class Classifier {
    static {
        // Keeps DJL's telemetry off even if the command above is shortened.
        System.setProperty("ai.djl.offline", "true");
        System.setProperty("OPT_OUT_TRACKING", "true");
    }

    static final int POINTS = 1024;
    static final int BATCH = 64;

    public static void main(String[] args) throws Exception {
        try (ProcessGroup world = Rankwire.init();
                Model model = Model.newInstance("rings")) {
            // Each rank draws other weights, and then gets rank 0's.
            Engine.getInstance().setRandomSeed(world.rank());
            model.setBlock(new SequentialBlock()
                    .add(Linear.builder().setUnits(32).build())
                    .add(Activation::tanh)
                    .add(Linear.builder().setUnits(3).build()));
            Optimizer sgd = Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.1f)).optMomentum(0.9f).build();
            TrainingConfig config = new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss()).optOptimizer(sgd);
            Trainer trainer = model.newTrainer(config);
            trainer.initialize(new Shape(1, 2));

            NDList rings = rings(model.getNDManager());
            ArrayDataset dataset = new ArrayDataset.Builder()
                    .setData(rings.get(0))
                    .optLabels(rings.get(1))
                    .setSampling(BATCH, false)
                    .build();

            try (trainer; DistributedDataParallel parallel = DistributedDataParallel.of(world, trainer)) {
                for (int epoch = 0; epoch < 15; epoch++) {
                    for (Batch batch : parallel.shard(dataset, BATCH / world.size(), epoch)) {
                        EasyTrain.trainBatch(trainer, batch);
                        parallel.averageGradients();
                        trainer.step();
                        batch.close();
                    }
                }
                NDArray guesses = trainer.evaluate(new NDList(rings.get(0))).head().argMax(1);
                System.out.println(guesses.eq(rings.get(1)).countNonzero().getLong() + " of " + POINTS + " right");
            }

            if (args.length > 0) {
                NDList learned = new NDList();
                model.getBlock().getParameters().values().forEach(parameter -> learned.add(parameter.getArray()));
                Files.write(Files.createDirectories(Path.of(args[0])).resolve("rank-" + world.rank()), learned.encode());
            }
        }
    }

    /** Returns noisy points, and the ring of each. */
    static NDList rings(NDManager manager) {
        Random random = new Random(1);
        float[][] points = new float[POINTS][];
        long[] labels = new long[POINTS];
        for (int i = 0; i < POINTS; i++) {
            labels[i] = i % 3;
            double radius = 0.5 + labels[i] + 0.1 * random.nextGaussian();
            double angle = random.nextDouble(Math.TAU);
            points[i] = new float[] {(float) (radius * Math.cos(angle)), (float) (radius * Math.sin(angle))};
        }
        return new NDList(manager.create(points), manager.create(labels));
    }
}
