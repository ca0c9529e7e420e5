package io.rankwire.cli.rank;

import io.rankwire.DType;
import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import java.util.List;

/** The job of two ranks that the start-up caches are recorded from. It does once what most programs do. */
public final class AotTraining {
    /** Enough for every way of moving a tensor to be used. */
    private static final int LARGE_COUNT = 1 << 19;

    private AotTraining() {}

    public static void main(String[] args) {
        for (String transport : List.of("auto", "tcp")) {
            try (ProcessGroup world =
                    Rankwire.init(Options.builder().transport(transport).build())) {
                world.barrier();
                for (int count : new int[] {1, LARGE_COUNT}) {
                    communicate(world, count);
                }
            }
        }
    }

    private static void communicate(ProcessGroup world, int count) {
        int peer = 1 - world.rank();
        try (Tensor allocated = Tensor.full(DType.FLOAT32, 1, count);
                Tensor wrapped = Tensor.wrap(new float[count])) {
            Request.awaitAll(world.isend(allocated, peer, 0), world.irecv(wrapped, peer, 0));
            world.send(wrapped, peer, 0);
            world.recv(allocated, peer, 0);
            world.broadcast(allocated, 0);
            world.allReduce(allocated, ReduceOp.SUM);
            IO.println(allocated + " starts with " + allocated.getDouble(0));
        }
    }
}
