import io.rankwire.*;
import java.util.Arrays;

/**
 * Prints what start-up, 108 MiB messages and a 4 B round trip take in a fresh JVM. Two ranks. The arguments are the link's
 * Gbit/s, and the milliseconds to wait before the first message.
 */
public class FastLink {
    static final int BYTES = 108 << 20;
    static final int MESSAGES = 16;
    static final int TURNS = 200;
    static final int TRIPS_PER_TURN = 500;

    public static void main(String[] args) throws InterruptedException {
        double linkMillis = BYTES * 8 / Double.parseDouble(args[0]) / 1e6;
        long start = System.nanoTime();
        try (ProcessGroup world = Rankwire.init()) {
            double initMillis = (System.nanoTime() - start) / 1e6;
            Tensor large = Tensor.full(DType.UINT8, 1, BYTES);
            Tensor small = Tensor.zeros(DType.FLOAT32, 1);

            Thread.sleep(Long.parseLong(args[1]));
            double[] messages = new double[MESSAGES];
            Arrays.setAll(messages, _ -> millis(world, large, small, 1));
            double[] trips = new double[TURNS];
            Arrays.setAll(trips, _ -> millis(world, small, small, TRIPS_PER_TURN));
            if (world.rank() == 0) {
                double later = medianOfSecondHalf(messages);
                System.out.printf(
                        "init %.0f ms; 108 MiB first %.0f ms, second %.0f ms, later %.0f ms (%.0f%% of the link);"
                                + " 4 B round trip %.1f us%n",
                        initMillis, messages[0], messages[1], later, 100 * linkMillis / later,
                        1e3 * medianOfSecondHalf(trips));
            }
        }
    }

    /** Returns the mean time from a send until its answer is back. */
    static double millis(ProcessGroup world, Tensor message, Tensor answer, int times) {
        world.barrier();
        long start = System.nanoTime();
        for (int i = 0; i < times; i++) {
            if (world.rank() == 0) {
                world.send(message, 1);
                world.recv(answer, 1);
            } else {
                world.recv(message, 0);
                world.send(answer, 0);
            }
        }
        return (System.nanoTime() - start) / 1e6 / times;
    }

    static double medianOfSecondHalf(double[] values) {
        return Arrays.stream(values).skip(values.length / 2).sorted().toArray()[values.length / 4];
    }
}
