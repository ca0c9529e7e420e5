import io.rankwire.*;
import java.util.Arrays;
import java.util.function.Supplier;

/** Posts a transfer of 32 MiB, sleeps or computes for 100 ms, and prints how long the wait then takes. Two ranks. */
public class Overlap {
    static final int ROUNDS = 9;
    static final long AWAY_NANOS = 100_000_000;

    public static void main(String[] args) throws InterruptedException {
        try (ProcessGroup world = Rankwire.init()) {
            Tensor t = Tensor.zeros(DType.FLOAT32, 8 << 20);
            Supplier<Request> message = () -> world.rank() == 0 ? world.isend(t, 1) : world.irecv(t, 0);
            measure(world, "message", message);
            measure(world, "allReduce", () -> world.allReduceAsync(t, ReduceOp.SUM));
        }
    }

    static void measure(ProcessGroup world, String name, Supplier<Request> post) throws InterruptedException {
        for (String pastime : new String[] {"nothing", "sleeping", "computing"}) {
            double[] millis = new double[ROUNDS];
            for (int round = 0; round < ROUNDS; round++) {
                world.barrier();
                Request request = post.get();
                long posted = System.nanoTime();
                // Only the receiver computes, which leaves a core free on a machine with two.
                while (pastime.equals("computing") && world.rank() == 1 && System.nanoTime() - posted < AWAY_NANOS) {
                    Thread.onSpinWait();
                }
                if (!pastime.equals("nothing")) {
                    Thread.sleep(Math.max(0, AWAY_NANOS - (System.nanoTime() - posted)) / 1_000_000);
                }
                long back = System.nanoTime();
                request.await();
                millis[round] = (System.nanoTime() - back) / 1e6;
            }
            Arrays.sort(millis);
            if (world.rank() == 1) {
                System.out.printf("%s, after %s: waits %.3f ms%n", name, pastime, millis[ROUNDS / 2]);
            }
        }
    }
}
