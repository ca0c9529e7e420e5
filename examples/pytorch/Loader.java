import io.rankwire.*;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Rank 0 streams batches to PyTorch ranks, which train on them together and send the loss back. The task is to tell points
 * inside a circle from those outside. The {@code python} on the PATH must have PyTorch.
 *
 * <pre>./rankwire run --backend gloo -n 1 examples/pytorch/Loader.java : -n 2 python examples/pytorch/train.py</pre>
 */
public class Loader {
    static final int STEPS = 200;
    static final int BATCH = 64;
    static final int SETUP = 0, POINTS = 1, LABELS = 2, LOSS = 3;

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            int[] trainers = IntStream.range(1, world.size()).toArray();
            // PyTorch numbers its groups by counting calls, so every rank makes every group, member or not.
            world.newGroup(trainers);
            for (int trainer : trainers) {
                world.send(Tensor.wrap(new long[] {STEPS, BATCH}), trainer, SETUP);
            }

            Random random = new Random(1);
            List<Request> sends = sendBatches(world, trainers, random);
            for (int step = 1; step <= STEPS; step++) {
                // The next batches are made while the trainers work on these.
                List<Request> next = step < STEPS ? sendBatches(world, trainers, random) : List.of();
                Request.awaitAll(sends);
                sends = next;

                float[] loss = new float[1];
                world.recv(Tensor.wrap(loss), trainers[0], LOSS);
                if (step == 1 || step % 50 == 0) {
                    System.out.println("step " + step + ": loss " + loss[0]);
                }
            }
        }
    }

    static List<Request> sendBatches(ProcessGroup world, int[] trainers, Random random) {
        List<P2POp> ops = new ArrayList<>();
        for (int trainer : trainers) {
            float[] points = new float[2 * BATCH];
            long[] labels = new long[BATCH];
            for (int i = 0; i < BATCH; i++) {
                float x = points[2 * i] = random.nextFloat(-1, 1);
                float y = points[2 * i + 1] = random.nextFloat(-1, 1);
                labels[i] = x * x + y * y < 0.6 ? 1 : 0;
            }
            ops.add(P2POp.send(Tensor.wrap(points), trainer, POINTS));
            ops.add(P2POp.send(Tensor.wrap(labels), trainer, LABELS));
        }
        return world.batch(ops);
    }
}
