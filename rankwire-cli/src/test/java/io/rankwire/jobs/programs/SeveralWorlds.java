package io.rankwire.jobs.programs;

import io.rankwire.DType;
import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Tensor;
import java.util.ArrayList;
import java.util.List;

/** Holds one world for each init method in the arguments, all at once, and then does so again. */
public final class SeveralWorlds {
    private SeveralWorlds() {}

    public static void main(String[] args) {
        for (int round = 0; round < 2; round++) {
            List<ProcessGroup> worlds = new ArrayList<>();
            for (String method : args) {
                worlds.add(Rankwire.init(Options.builder().initMethod(method).build()));
            }
            int other = 1 - worlds.getFirst().rank();
            for (int i = 0; i < worlds.size(); i++) {
                worlds.get(i).send(Tensor.full(DType.INT32, i, 1), other);
            }
            // In reverse, so that a message which strayed into another world would be taken first.
            for (int i = worlds.size() - 1; i >= 0; i--) {
                Checked.expect(Checked.receive(worlds.get(i), other, 0, 1), i);
            }
            for (ProcessGroup world : worlds) {
                Checked.talk(world);
                world.close();
            }
            System.out.println(worlds.size() + " worlds talked");
        }
    }
}
