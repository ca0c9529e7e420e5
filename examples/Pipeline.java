import io.rankwire.*;
import java.util.*;

/**
 * Trains a network whose layers are spread over up to 4 ranks, on a one-forward-one-backward (1F1B) schedule: a stage
 * runs ahead only as far as the pipeline is deep, so it keeps few activations. Any number of ranks gives the same loss.
 *
 * <pre>./rankwire run -n 4 examples/Pipeline.java</pre>
 */
public class Pipeline {
    static final int LAYERS = 4, WIDTH = 8, MICROBATCHES = 6, STEPS = 400;

    /** y = tanh(W x). It keeps the activations of the microbatches in flight, which come back in the order they went. */
    static class Layer {
        final double[] weights, gradient = new double[WIDTH * WIDTH];
        final Queue<double[][]> inFlight = new ArrayDeque<>();

        Layer(int number) {
            weights = new Random(number).doubles(WIDTH * WIDTH, -0.5, 0.5).toArray();
        }

        double[] forward(double[] x) {
            double[] y = new double[WIDTH];
            for (int i = 0; i < weights.length; i++) y[i / WIDTH] += weights[i] * x[i % WIDTH];
            Arrays.setAll(y, i -> Math.tanh(y[i]));
            inFlight.add(new double[][] {x, y});
            return y;
        }

        double[] backward(double[] dy) {
            double[][] saved = inFlight.remove();
            double[] x = saved[0], y = saved[1], dx = new double[WIDTH];
            for (int i = 0; i < weights.length; i++) {
                double dz = dy[i / WIDTH] * (1 - y[i / WIDTH] * y[i / WIDTH]);
                gradient[i] += dz * x[i % WIDTH];
                dx[i % WIDTH] += dz * weights[i];
            }
            return dx;
        }

        void update() {
            Arrays.setAll(weights, i -> weights[i] - 0.2 * gradient[i] / MICROBATCHES);
            Arrays.fill(gradient, 0);
        }
    }

    final ProcessGroup world;
    final int stage, last;
    final List<Layer> layers = new ArrayList<>();
    final List<Request> sends = new ArrayList<>();
    final List<String> schedule = new ArrayList<>();
    double[] output;
    double loss;

    Pipeline(ProcessGroup world) {
        this.world = world;
        stage = world.rank();
        last = world.size() - 1;
        for (int i = stage * LAYERS / world.size(); i < (stage + 1) * LAYERS / world.size(); i++) layers.add(new Layer(i));
    }

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Pipeline pipeline = new Pipeline(world);
            for (int step = 1; step <= STEPS; step++) {
                pipeline.step();
                if (step == 1) System.out.println("schedule " + String.join(" ", pipeline.schedule));
                if (world.rank() == pipeline.last && (step == 1 || step % 100 == 0)) {
                    System.out.println("step " + step + ": loss " + pipeline.loss);
                }
            }
        }
    }

    void step() {
        loss = 0;
        schedule.clear();
        int lead = last - stage;
        for (int i = 0; i < MICROBATCHES + lead; i++) {
            if (i < MICROBATCHES) forward(i);
            if (i >= lead) backward(i - lead);
        }
        Request.awaitAll(sends);
        sends.clear();
        layers.forEach(Layer::update);
    }

    void forward(int microbatch) {
        schedule.add("F" + microbatch);
        output = stage == 0 ? data(microbatch, 1) : receive(stage - 1, microbatch);
        for (Layer layer : layers) output = layer.forward(output);
        if (stage < last) sends.add(world.isend(Tensor.wrap(output), stage + 1, microbatch));
    }

    void backward(int microbatch) {
        schedule.add("B" + microbatch);
        double[] gradient = stage == last ? error(microbatch) : receive(stage + 1, microbatch);
        for (Layer layer : layers.reversed()) gradient = layer.backward(gradient);
        if (stage > 0) sends.add(world.isend(Tensor.wrap(gradient), stage - 1, microbatch));
    }

    /** Adds to the loss, which is half the squared error, and returns its gradient. */
    double[] error(int microbatch) {
        double[] target = data(MICROBATCHES + microbatch, 0.5), error = new double[WIDTH];
        Arrays.setAll(error, i -> output[i] - target[i]);
        for (double e : error) loss += e * e / 2 / MICROBATCHES;
        return error;
    }

    double[] receive(int source, int microbatch) {
        double[] values = new double[WIDTH];
        world.recv(Tensor.wrap(values), source, microbatch);
        return values;
    }

    static double[] data(int seed, double range) {
        return new SplittableRandom(seed).doubles(WIDTH, -range, range).toArray();
    }
}
