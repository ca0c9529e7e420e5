import io.rankwire.*;
import java.util.*;

/**
 * Data-parallel training that survives a rank's death. The ranks fit a line to noisy points, each to its share of them,
 * and average their gradients. With the argument N, rank N dies at step 20. The others shrink the group, share out its
 * points, and reach the line that one process would.
 *
 * <pre>./rankwire run -n 3 examples/Averaging.java 0</pre>
 */
public class Averaging {
    static final int POINTS = 1000, STEPS = 100;

    public static void main(String[] args) {
        int victim = args.length > 0 ? Integer.parseInt(args[0]) : -1;
        Random random = new Random(1);
        double[] x = random.doubles(POINTS, -2, 2).toArray();
        double[] y = Arrays.stream(x).map(v -> 3 * v - 1 + random.nextGaussian() / 2).toArray();

        try (ProcessGroup world = Rankwire.init()) {
            ProcessGroup group = world;
            double slope = 0, offset = 0;
            int step = 0;
            boolean inStep = true;
            while (step < STEPS) {
                if (world.rank() == victim && step == 20) {
                    // Without a word to its peers, as in a crash. Any code but 0 needs `--max-losses 1`.
                    Runtime.getRuntime().halt(0);
                }
                try {
                    if (!inStep) {
                        // The failed step may have finished on some survivors, so all take over one rank's state.
                        double[] state = {slope, offset, step};
                        group.broadcast(Tensor.wrap(state), 0);
                        slope = state[0];
                        offset = state[1];
                        step = (int) state[2];
                        inStep = true;
                    }
                    double[] gradient = new double[2];
                    for (int i = group.rank(); i < POINTS; i += group.size()) {
                        double error = slope * x[i] + offset - y[i];
                        gradient[0] += error * x[i] / POINTS;
                        gradient[1] += error / POINTS;
                    }
                    group.allReduce(Tensor.wrap(gradient), ReduceOp.SUM);
                    slope -= 0.2 * gradient[0];
                    offset -= 0.2 * gradient[1];
                    step++;
                } catch (PeerLostException e) {
                    group = group.shrink();
                    inStep = false;
                }
            }
            System.out.printf(Locale.ROOT, "y = %.5f x %+.5f on %d ranks%n", slope, offset, group.size());
        }
    }
}
