package io.rankwire.jobs.programs;

import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;

/** The launcher's ranks 0 and 2 make a world of two. */
public final class Renumbered {
    private Renumbered() {}

    public static void main(String[] args) {
        int rank = Integer.parseInt(System.getenv("RANK")) / 2;
        try (ProcessGroup world =
                Rankwire.init(Options.builder().rank(rank).worldSize(2).build())) {
            Checked.talk(world);
            System.out.println("rank " + rank + " of 2 talked");
        }
    }
}
