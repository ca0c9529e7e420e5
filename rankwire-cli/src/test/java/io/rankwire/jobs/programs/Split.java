package io.rankwire.jobs.programs;

import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;

/** Four ranks talk until the job falls apart. Then ranks 0 and 1 go on together, and so do ranks 2 and 3. */
public final class Split {
    private Split() {}

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Checked.talk(world);
            System.out.println("running with the local rank " + world.localRank());
            try {
                while (true) {
                    Checked.talk(world);
                }
            } catch (PeerLostException loss) {
                Cues.reportLoss(loss);
            }
            int first = world.rank() / 2 * 2;
            Checked.talk(world.newGroup(first, first + 1).orElseThrow());
            System.out.println("survived");
        }
    }
}
