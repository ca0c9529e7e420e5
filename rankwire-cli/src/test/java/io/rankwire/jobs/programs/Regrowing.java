package io.rankwire.jobs.programs;

import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;

/** Rank 0 dies at once. The others shrink, and then grow to the old size. */
public final class Regrowing {
    private Regrowing() {}

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            if (world.rank() == 0) {
                world.recvString(1, 0);
                Runtime.getRuntime().halt(1);
            }
            try {
                world.sendString("ready", 0, 0);
                world.barrier();
            } catch (PeerLostException e) {
                world.shrink().grow(world.size()).barrier();
            }
        }
    }
}
