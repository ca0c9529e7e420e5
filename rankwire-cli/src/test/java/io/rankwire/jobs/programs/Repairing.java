package io.rankwire.jobs.programs;

import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Talks to every rank and repairs its group as needed, until rank 0 finds the file in the argument. */
public final class Repairing {
    private Repairing() {}

    public static void main(String[] args) throws InterruptedException {
        System.out.println("starting");
        try (ProcessGroup world = Rankwire.init()) {
            ProcessGroup group = world;
            while (true) {
                try {
                    talkUntil(Path.of(args[0]), group);
                    return;
                } catch (PeerLostException e) {
                    System.out.println("repairing");
                    group = group.repair();
                }
            }
        }
    }

    private static void talkUntil(Path gate, ProcessGroup group) throws InterruptedException {
        Checked.talk(group);
        System.out.println("running with " + Arrays.toString(group.newcomers()));
        for (int[] done = {0}; done[0] == 0; Thread.sleep(20)) {
            Checked.talk(group);
            done[0] = Files.exists(gate) ? 1 : 0;
            group.broadcast(Tensor.wrap(done), 0);
        }
        System.out.println("rank " + group.rank() + " of " + group.size() + " talked");
    }
}
