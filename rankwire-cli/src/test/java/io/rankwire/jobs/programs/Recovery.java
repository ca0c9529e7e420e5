package io.rankwire.jobs.programs;

import io.rankwire.DType;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import java.util.stream.IntStream;

/** The documented recovery loop. It reduces until ranks have been lost, and finishes after one step without them. */
public final class Recovery {
    private Recovery() {}

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Tensor gradients = Tensor.zeros(DType.INT32, 100_000);
            world.barrier();
            System.out.println("running");
            ProcessGroup group = world;
            while (true) {
                try {
                    group.allReduce(gradients.fill(1), ReduceOp.SUM);
                    if (group.size() < world.size()) {
                        break;
                    }
                } catch (PeerLostException e) {
                    group = group.shrink();
                }
            }
            Checked.expect(gradients, group.size());
            System.out.println("finished in "
                    + IntStream.range(0, group.size())
                            .map(group::worldRank)
                            .boxed()
                            .toList());
        }
    }
}
