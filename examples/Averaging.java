import io.rankwire.*;

/**
 * Fits one weight by averaging the ranks' gradients, and carries on without a rank that leaves. With the argument N, rank
 * N leaves at step 20.
 *
 * <pre>./rankwire run -n 3 examples/Averaging.java 0</pre>
 */
public class Averaging {
    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            int leaver = args.length > 0 ? Integer.parseInt(args[0]) : -1;
            double x = 1 + world.rank() / (double) world.size();
            double y = 3 * x;

            ProcessGroup group = world;
            double weight = 0;
            int step = 0;
            boolean inStep = true;
            while (step < 100) {
                if (world.rank() == leaver && step == 20) {
                    return;
                }
                try {
                    if (!inStep) {
                        // The failed step may have finished on some survivors, so all take over one rank's state.
                        double[] state = {weight, step};
                        group.broadcast(Tensor.wrap(state), 0);
                        weight = state[0];
                        step = (int) state[1];
                        inStep = true;
                        continue;
                    }
                    Tensor gradient = Tensor.full(DType.FLOAT64, 2 * x * (weight * x - y), 1);
                    group.allReduce(gradient, ReduceOp.AVG);
                    weight -= 0.1 * gradient.getDouble(0);
                    step++;
                } catch (PeerLostException e) {
                    group = group.shrink();
                    inStep = false;
                }
            }
            System.out.println("weight " + (float) weight + " on " + group.size() + " ranks");
        }
    }
}
