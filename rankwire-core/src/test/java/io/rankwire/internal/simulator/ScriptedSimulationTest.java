package io.rankwire.internal.simulator;

import static io.rankwire.internal.p2p.Receive.ANY;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.simulator.Step.Kind;
import io.rankwire.internal.type.Datatype;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Programs that random scripts hit too rarely for a few thousand seeds, each under many schedules. */
class ScriptedSimulationTest {
    private static final int SCHEDULES = 100;
    private static final Layout SMALL = new Layout(Datatype.INT32, 1);
    private static final Step NAP = Step.of(Kind.SLEEP, 0, 10_000_000);

    @Test
    void aWildcardTakesTheRanksOwnMessageWhileTheLastPeerCloses() {
        Set<String> seen = run(List.of(List.of(), List.of(blocking(Kind.SEND, 1, 0), blocking(Kind.RECEIVE, ANY, 0))));

        assertThat(seen).contains("wildcard received").doesNotContain("source left");
    }

    @Test
    void aWildcardThatTheRanksOwnMessageDoesNotMatchFailsOnceItIsAlone() {
        Set<String> seen =
                run(List.of(List.of(), List.of(NAP, blocking(Kind.SEND, 1, 0), blocking(Kind.RECEIVE, ANY, 1))));

        assertThat(seen).contains("source left").doesNotContain("deadlock");
    }

    @Test
    void aCollectiveThatFailsAtItsStartFailsOnTheMembersThatCalledEarlier() {
        Step barrier = blocking(Kind.BARRIER, 0, 0);
        Step startBarrier = new Step(Kind.BARRIER, 0, 0, 0, SMALL, false, 0);
        Set<String> seen = run(List.of(
                List.of(barrier),
                List.of(startBarrier, NAP, Step.of(Kind.CLOSE, 0, 0)),
                List.of(NAP, NAP, barrier, blocking(Kind.RECEIVE, 0, 0))));

        assertThat(seen).contains("collective failed").doesNotContain("deadlock");
    }

    private static Step blocking(Kind kind, int peer, int tag) {
        return new Step(kind, 0, peer, tag, SMALL, true, 0);
    }

    private static Set<String> run(List<List<Step>> ranks) {
        List<Integer> world = IntStream.range(0, ranks.size()).boxed().toList();
        Script script =
                new Script(1 << 20, List.of(world), ranks.stream().map(List::of).toList(), List.of(), 0);
        Set<String> seen = new HashSet<>();
        for (int seed = 0; seed < SCHEDULES; seed++) {
            new Simulation(seed, _ -> script, seen, null).run();
        }
        return seen;
    }
}
