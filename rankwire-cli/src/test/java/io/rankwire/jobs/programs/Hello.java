package io.rankwire.jobs.programs;

import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;

/** Joins, waits for the file in the argument if there is one, and talks to every rank. */
public final class Hello {
    private Hello() {}

    public static void main(String[] args) throws InterruptedException {
        System.out.println("starting");
        try (ProcessGroup world = Rankwire.init()) {
            System.out.println("joined with the local rank " + world.localRank());
            if (args.length > 0) {
                Cues.await(args[0]);
            }
            Checked.talk(world);
            System.out.println("rank " + world.rank() + " of " + world.size() + " talked");
        }
    }
}
