package io.rankwire.gloo;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.gloo.internal.schedule.Schedule;
import java.util.function.Supplier;

/** The calls of {@code torch.distributed} that a {@link ProcessGroup} has no counterpart for. */
public final class PyTorch {
    private PyTorch() {}

    /**
     * Takes part in {@code monitored_barrier}, in which rank 0 hears from each rank in turn, so that a timeout names the one
     * that is late. As in PyTorch, it borrows as tags the numbers of the group's next two collectives, counted from 0; no
     * message of the program may be pending with those, and no other thread may start a collective meanwhile.
     *
     * @throws IllegalArgumentException if the group is not on the backend {@code gloo}
     */
    public static void monitoredBarrier(ProcessGroup group) {
        if (group == null) {
            throw new IllegalArgumentException("the group must not be null");
        }
        // These end only once all Java ranks have come. A rank that waited for them first would be blamed for a late
        // one.
        Request first = skipCollective(group);
        Request second = skipCollective(group);
        exchange(group, tagOf(group, first), tagOf(group, second));
        Request.awaitAll(first, second);
    }

    private static void exchange(ProcessGroup group, int arrival, int release) {
        try (Tensor word = Tensor.full(DType.INT32, group.rank(), 1)) {
            if (group.rank() != 0) {
                group.send(word, 0, arrival);
                group.recv(word, 0, release);
                return;
            }
            for (int member = 1; member < group.size(); member++) {
                group.recv(word, member, arrival);
            }
            for (int member = 1; member < group.size(); member++) {
                group.send(word, member, release);
            }
        }
    }

    /** Uses up a collective's number, with one that sends nothing. */
    private static Request skipCollective(ProcessGroup group) {
        return group.allReduceAsync(Tensor.wrap(new int[0]), ReduceOp.SUM);
    }

    private static int tagOf(ProcessGroup group, Request skipped) {
        if (!(skipped instanceof Supplier<?> handle && handle.get() instanceof Schedule schedule)) {
            throw new IllegalArgumentException(group + " is not on the backend gloo; use barrier()");
        }

        return (int) schedule.sequence() & Integer.MAX_VALUE;
    }
}
