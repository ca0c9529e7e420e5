import io.rankwire.*;
import java.util.Arrays;

/** Prints what a 4 B exchange takes beside a one-way message. Short turns of each meet the same noise. Two ranks. */
public class BothWays {
    static final int WARM_UP_TURNS = 100;
    static final int TURNS = 300;
    static final long TURN_NANOS = 10_000_000;

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            int peer = 1 - world.rank();
            Tensor out = Tensor.zeros(DType.FLOAT32, 1);
            Tensor in = Tensor.zeros(DType.FLOAT32, 1);
            Runnable roundTrip = () -> {
                if (peer == 1) {
                    world.send(out, peer);
                }
                world.recv(in, peer);
                if (peer == 0) {
                    world.send(out, peer);
                }
            };
            Runnable exchange = () -> Request.awaitAll(world.isend(out, peer), world.irecv(in, peer));

            double[] oneWay = new double[TURNS];
            double[] ratios = new double[TURNS];
            Tensor steps = Tensor.wrap(new long[] {10});
            for (int turn = -WARM_UP_TURNS; turn < TURNS; turn++) {
                double there = nanos(world, roundTrip, steps.getLong(0)) / 2;
                double both = nanos(world, exchange, steps.getLong(0));
                if (turn >= 0) {
                    oneWay[turn] = there;
                    ratios[turn] = both / there;
                }
                steps.setLong(0, 10 + (long) (TURN_NANOS / both));
                world.broadcast(steps, 0);
            }
            Arrays.sort(oneWay);
            Arrays.sort(ratios);
            if (peer == 1) {
                System.out.printf(
                        "one way takes %.2f us, and an exchange %.2f times that; the quartiles are %.2f and %.2f%n",
                        oneWay[TURNS / 2] / 1e3, ratios[TURNS / 2], ratios[TURNS / 4], ratios[3 * TURNS / 4]);
            }
        }
    }

    static double nanos(ProcessGroup world, Runnable step, long steps) {
        world.barrier();
        long start = System.nanoTime();
        for (long i = 0; i < steps; i++) {
            step.run();
        }
        return (double) (System.nanoTime() - start) / steps;
    }
}
