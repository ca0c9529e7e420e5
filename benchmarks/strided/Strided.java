import io.rankwire.*;

/** The twin of strided.c, which compare starts. Each argument is PATTERN:ROWS:COLUMNS:WIDTH, a block of a grid of doubles. */
public class Strided {
    static final double WARM_UP_SECONDS = 3, SECONDS = 0.3;
    static final int BATCH = 20;

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            for (String name : args) {
                String[] words = name.split(":");
                long rows = Long.parseLong(words[1]), columns = Long.parseLong(words[2]), width = Long.parseLong(words[3]);
                try (Tensor grid = Tensor.full(DType.FLOAT64, world.rank(), rows, width)) {
                    Tensor[] edges = {grid.narrow(1, 0, columns), grid.narrow(1, width - columns, columns)};
                    boolean exchange = words[0].equals("exchange");
                    time(world, edges, exchange, WARM_UP_SECONDS);
                    double micros = time(world, edges, exchange, SECONDS);
                    if (world.rank() == 0) System.out.println("result " + name + " " + micros);
                }
            }
        }
    }

    /** Returns the mean microseconds of an exchange, or of one way. A rank always sends what it has just received. */
    static double time(ProcessGroup world, Tensor[] edges, boolean exchange, double seconds) {
        int peer = 1 - world.rank();
        long steps = 0, nanos = 0;
        for (int[] more = {1}; more[0] == 1; world.broadcast(Tensor.wrap(more), 0)) {
            long start = System.nanoTime();
            for (int i = 0; i < BATCH; i++) {
                if (exchange) world.sendRecv(edges[i % 2], peer, edges[1 - i % 2], peer);
                else if (i % 2 == world.rank()) world.send(edges[0], peer);
                else world.recv(edges[0], peer);
            }
            nanos += System.nanoTime() - start;
            steps += BATCH;
            more[0] = nanos < seconds * 1e9 ? 1 : 0;
        }
        return nanos / 1e3 / steps;
    }
}
