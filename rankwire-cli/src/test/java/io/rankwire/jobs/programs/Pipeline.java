package io.rankwire.jobs.programs;

import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import java.time.Duration;

/** Each rank waits for the next, and none sends. After a loss, a rank repairs, and shrinks if that fails. */
public final class Pipeline {
    private Pipeline() {}

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            for (ProcessGroup group = world; group.size() > 1; ) {
                try {
                    group.barrier();
                    System.out.println("running in " + group.size());
                    group.irecvNew((group.rank() + 1) % group.size(), 0).await(Duration.ofMinutes(1));
                } catch (PeerLostException e) {
                    System.out.println("repairing");
                    group = recover(group);
                }
            }
        }
    }

    private static ProcessGroup recover(ProcessGroup group) {
        try {
            return group.repair();
        } catch (PeerLostException e) {
            System.out.println(e.getMessage());
            return group.shrink();
        }
    }
}
