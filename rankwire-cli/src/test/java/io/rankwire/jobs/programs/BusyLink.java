package io.rankwire.jobs.programs;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Request;
import io.rankwire.Tensor;

/** Two ranks swap enough arrays, and a tensor long enough, for a socket to try each of its shortcuts. */
public final class BusyLink {
    private static final int COUNT = 5 << 20;

    private BusyLink() {}

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            swap(world, Tensor.wrap(new int[COUNT]), 10);
            swap(world, Tensor.wrap(new int[COUNT]), 20);
            swap(world, Tensor.zeros(DType.INT32, COUNT), 30);
            System.out.println("rank " + world.rank() + " of " + world.size() + " talked");
        }
    }

    private static void swap(ProcessGroup world, Tensor mine, int value) {
        int peer = 1 - world.rank();
        try (mine;
                Tensor theirs = Tensor.wrap(new int[COUNT])) {
            Request sent = world.isend(mine.fill(value + world.rank()), peer);
            world.recv(theirs, peer);
            sent.await();
            Checked.expect(theirs, value + peer);
        }
    }
}
