package io.rankwire.jobs.programs;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;

/**
 * Sums the number in the first argument over all ranks, with calls that every backend has. Given a second argument, rank
 * 1 then dies unless torchrun has restarted it.
 */
public final class Roll {
    private Roll() {}

    public static void main(String[] args) {
        boolean doomed =
                args.length > 1 && System.getenv("TORCHELASTIC_RESTART_COUNT").equals("0");
        try (ProcessGroup world = Rankwire.init()) {
            Tensor sum = Tensor.full(DType.INT32, Integer.parseInt(args[0]), 1);
            world.allReduce(sum, ReduceOp.SUM);
            if (doomed && world.rank() == 1) {
                Runtime.getRuntime().halt(3);
            }
            world.barrier();
            System.out.print("rank " + world.rank() + " of " + world.size() + ", local " + world.localRank() + ", sum "
                    + sum.getLong(0) + "\n");
        }
    }
}
