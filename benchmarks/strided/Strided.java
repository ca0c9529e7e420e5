import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.*;
import java.lang.foreign.MemorySegment;

/** The twin of strided.c, which compare starts. Each argument is PATTERN:ROWS:COLUMNS:WIDTH, a block of a grid of doubles. */
public class Strided {
    static final double WARM_UP_SECONDS = 3, SECONDS = 0.3;
    static final int BATCH = 20, LINE = 8;
    static long sink;

    /** A block of a grid. Around each call, the program writes or reads each of its cache lines. */
    record Edge(MemorySegment grid, Tensor view, long[] lines) {
        static Edge of(Tensor grid, long first, long columns) {
            long width = grid.shape()[1], perRow = Math.ceilDiv(columns, LINE);
            long[] lines = new long[(int) (grid.shape()[0] * perRow)];
            for (int i = 0; i < lines.length; i++) lines[i] = i / perRow * width + first + i % perRow * LINE;
            return new Edge(grid.segment(), grid.narrow(1, first, columns), lines);
        }

        Tensor written(long value) {
            for (long line : lines) grid.setAtIndex(JAVA_LONG, line, value);
            return view;
        }

        void read() {
            long bits = 0;
            for (long line : lines) bits |= grid.getAtIndex(JAVA_LONG, line);
            sink = bits;
        }
    }

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            for (String name : args) {
                String[] words = name.split(":");
                long rows = Long.parseLong(words[1]), columns = Long.parseLong(words[2]), width = Long.parseLong(words[3]);
                try (Tensor grid = Tensor.full(DType.FLOAT64, world.rank(), rows, width)) {
                    Edge[] edges = {Edge.of(grid, 0, columns), Edge.of(grid, width - columns, columns)};
                    boolean exchange = words[0].equals("exchange");
                    time(world, edges, exchange, WARM_UP_SECONDS);
                    double micros = time(world, edges, exchange, SECONDS);
                    if (world.rank() == 0) System.out.println("result " + name + " " + micros);
                }
            }
        }
    }

    /** Returns the mean microseconds of an exchange, or of one way. */
    static double time(ProcessGroup world, Edge[] edges, boolean exchange, double seconds) {
        int peer = 1 - world.rank();
        long steps = 0, nanos = 0;
        for (int[] more = {1}; more[0] == 1; world.broadcast(Tensor.wrap(more), 0)) {
            long start = System.nanoTime();
            for (int i = 0; i < BATCH; i++) {
                boolean sends = i % 2 == world.rank();
                if (exchange) world.sendRecv(edges[0].written(i), peer, edges[1].view, peer);
                else if (sends) world.send(edges[0].written(i), peer);
                else world.recv(edges[1].view, peer);
                if (exchange || !sends) edges[1].read();
            }
            nanos += System.nanoTime() - start;
            steps += BATCH;
            more[0] = nanos < seconds * 1e9 ? 1 : 0;
        }
        return nanos / 1e3 / steps;
    }
}
