package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.collective.algorithm.Algorithms;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.transport.Endpoint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Real engines shrink over sockets that break with both ends alive, in any pattern. */
class PartitionTest {

    @Test
    void theLargerSideGoesOn() {
        assertThat(shrink(5, (a, b) -> (a < 2) != (b < 2)))
                .containsExactly(null, null, List.of(2, 3, 4), List.of(2, 3, 4), List.of(2, 3, 4));
    }

    @Test
    void ofEqualSidesThatWithTheLowestRankGoesOn() {
        assertThat(shrink(4, (a, b) -> a % 2 != b % 2)).containsExactly(List.of(0, 2), null, List.of(0, 2), null);
    }

    @Test
    void aRankThatReachesOnlySomeOfTheOthersFindsOutThatTheyGaveItUp() {
        assertThat(shrink(3, (a, b) -> a + b == 1)).containsExactly(null, List.of(1, 2), List.of(1, 2));
    }

    @Test
    void whateverLinksBreakAllThatGoOnAreInOneGroup() {
        for (int seed = 0; seed < 150; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            int percent = 10 + random.nextInt(60);
            List<List<Integer>> groups = shrink(2 + random.nextInt(5), (_, _) -> random.nextInt(100) < percent);
            assertThat(groups.stream().filter(Objects::nonNull).distinct())
                    .as("seed %d: %s", seed, groups)
                    .hasSizeLessThan(2);
        }
    }

    /** Returns each rank's new group, or null where it was refused. */
    private static List<List<Integer>> shrink(int ranks, BiPredicate<Integer, Integer> isCut) {
        List<Cable> cables = new ArrayList<>();
        Endpoint[][] links = new Endpoint[ranks][ranks];
        for (int a = 0; a < ranks; a++) {
            for (int b = 0; b <= a; b++) {
                Cable cable =
                        a == b ? Cable.loop(2048, null) : Cable.socket(2048, 4096, new SplittableRandom(a), () -> {});
                cables.add(cable);
                links[a][b] = cable.near();
                links[b][a] = cable.far();
                if (a != b && isCut.test(a, b)) {
                    cable.cut();
                }
            }
        }

        List<Driver> engines = IntStream.range(0, ranks)
                .mapToObj(rank -> new Driver(rank, Driver.NO_BUDGET, () -> 0, links[rank]))
                .toList();
        List<Algorithms> groups =
                engines.stream().map(engine -> new Algorithms(engine.world())).toList();
        Communicator[] early = new Communicator[ranks];
        Arrays.setAll(early, rank -> beginShrink(groups.get(rank)));
        for (int turn = 0; engines.stream().anyMatch(Driver::hasPendingCollectives); turn++) {
            assertThat(turn).as("turns before the shrinks end").isLessThan(100_000);
            engines.forEach(Driver::advance);
        }
        List<List<Integer>> outcomes = IntStream.range(0, ranks)
                .mapToObj(rank -> outcome(groups.get(rank), early[rank]))
                .toList();
        engines.forEach(engine -> engine.abort(new Failure("the test is over")));
        cables.forEach(Cable::close);
        return outcomes;
    }

    /** An interrupted shrink runs on, so one thread can drive all the ranks. */
    private static Communicator beginShrink(Algorithms group) {
        Thread.currentThread().interrupt();
        try {
            return group.shrink(Operation.GROUP_TIMEOUT);
        } catch (Failure pendingOrRefused) {
            // Calling it again gives the outcome.
            return null;
        } finally {
            Thread.interrupted();
        }
    }

    private static List<Integer> outcome(Algorithms group, Communicator early) {
        try {
            Communicator survivors = early != null ? early : group.shrink(Operation.GROUP_TIMEOUT);
            return IntStream.range(0, survivors.size())
                    .map(survivors::worldRank)
                    .boxed()
                    .toList();
        } catch (Failure refused) {
            assertThat(refused).hasMessageContaining("Let this process end");
            return null;
        }
    }
}
