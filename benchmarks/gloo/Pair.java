import io.rankwire.*;
import java.util.*;

/** Ranks 0 and 1 of the job that compare starts, and the twin of pair.py. The arguments are the rounds, and CASE:BYTES. */
public class Pair {
    static final int[][] PAIRS = {{2, 3}, {0, 2}, {0, 1}};
    static final double TURN_SECONDS = 0.1, WARM_UP_SECONDS = 0.4;

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            List<Optional<ProcessGroup>> pairs = Arrays.stream(PAIRS).map(world::newGroup).toList();
            for (String name : Arrays.copyOfRange(args, 1, args.length)) {
                try (Tensor t = Tensor.zeros(DType.FLOAT32, Long.parseLong(name.split(":")[1]) / 4)) {
                    for (int round = 0; round <= Integer.parseInt(args[0]); round++) {
                        for (int pair = 0; pair < PAIRS.length; pair++) {
                            ProcessGroup group = pairs.get(pair).orElse(null);
                            if (group != null) {
                                double micros = turn(group, name, t, round == 0 ? WARM_UP_SECONDS : TURN_SECONDS);
                                if (group.rank() == 0 && round > 0) {
                                    System.out.println("result " + name + " " + pair + " " + micros);
                                }
                            }
                            world.barrier();
                        }
                    }
                }
            }
        }
    }

    /** Runs batches of steps until the pair's first rank has seen enough, and returns the mean time of a step. */
    static double turn(ProcessGroup pair, String name, Tensor t, double seconds) {
        boolean pingPong = name.startsWith("pingpong");
        int batch = Math.clamp((16 << 20) / t.byteSize(), 1, 100);
        long steps = 0, nanos = 0;
        int[] more = {1};
        pair.barrier();
        while (more[0] == 1) {
            long start = System.nanoTime();
            for (int i = 0; i < batch; i++) {
                step(pair, t, pingPong);
            }
            nanos += System.nanoTime() - start;
            steps += pingPong ? 2 * batch : batch;
            more[0] = nanos < seconds * 1e9 ? 1 : 0;
            pair.broadcast(Tensor.wrap(more), 0);
        }
        return nanos / 1e3 / steps;
    }

    static void step(ProcessGroup pair, Tensor t, boolean pingPong) {
        if (!pingPong) {
            pair.allReduce(t, ReduceOp.SUM);
        } else if (pair.rank() == 0) {
            pair.send(t, 1);
            pair.recv(t, 1);
        } else {
            pair.recv(t, 0);
            pair.send(t, 0);
        }
    }
}
