package io.rankwire.jobs.programs;

import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import java.util.stream.IntStream;

/** Meets all the ranks at a barrier of a new group. */
public final class NewGroup {
    private NewGroup() {}

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            world.newGroup(IntStream.range(0, world.size()).toArray())
                    .orElseThrow()
                    .barrier();
        }
    }
}
