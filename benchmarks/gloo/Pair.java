import io.rankwire.*;
import java.util.Arrays;

/** One rank of a pair, the twin of pair.py. Each argument is CASE:BYTES, and rank 0 prints its median time in microseconds. */
public class Pair {
    static final double WARM_UP_SECONDS = 1, SECONDS = 0.5;

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            for (String name : args) {
                String[] words = name.split(":");
                try (Tensor t = Tensor.zeros(DType.FLOAT32, Long.parseLong(words[1]) / 4)) {
                    boolean pingPong = words[0].equals("pingpong");
                    Runnable step = pingPong ? () -> pingPong(world, t) : () -> world.allReduce(t, ReduceOp.SUM);
                    int steps = (int) Math.clamp((4 << 20) / t.byteSize(), 1, 100);
                    time(world, step, steps, WARM_UP_SECONDS);
                    double seconds = time(world, step, steps, SECONDS);
                    if (world.rank() == 0) {
                        System.out.println("result " + name + " " + seconds * 1e6 / (pingPong ? 2 : 1));
                    }
                }
            }
        }
    }

    static void pingPong(ProcessGroup world, Tensor t) {
        if (world.rank() == 0) {
            world.send(t, 1);
            world.recv(t, 1);
        } else {
            world.recv(t, 0);
            world.send(t, 0);
        }
    }

    /** Runs batches of steps until rank 0 has seen enough, and returns the median batch's time for a step. */
    static double time(ProcessGroup world, Runnable step, int steps, double seconds) {
        double[] times = new double[0];
        int[] more = {1};
        while (more[0] == 1) {
            long start = System.nanoTime();
            for (int i = 0; i < steps; i++) {
                step.run();
            }
            times = Arrays.copyOf(times, times.length + 1);
            times[times.length - 1] = (System.nanoTime() - start) / 1e9;
            more[0] = times.length < 5 || Arrays.stream(times).sum() < seconds ? 1 : 0;
            world.broadcast(Tensor.wrap(more), 0);
        }
        Arrays.sort(times);
        return times[times.length / 2] / steps;
    }
}
