package io.rankwire;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.backend.Session;
import io.rankwire.internal.bootstrap.Bootstrap;
import io.rankwire.internal.bootstrap.Membership;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.runtime.World;
import io.rankwire.testing.CollectiveTrial;
import io.rankwire.testing.Noise;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The collectives' two-level forms, on ranks that are threads but are told that they are on several hosts. */
class HostLayoutTest {
    /** Runs a rank for each letter, which names its host. */
    private static List<World> run(String layout, RankProgram program) {
        Limits limits = new Settings(Map.of(), Map.of()).limits();
        List<Integer> hosts = layout.chars().boxed().toList();
        List<World> worlds = Bootstrap.local(layout.length(), limits).stream()
                .map(rank -> new Membership(
                        rank.identity(),
                        rank.rank(),
                        rank.localRank(),
                        rank.channels(),
                        rank.terms(),
                        hosts,
                        rank.selector(),
                        rank.resources(),
                        rank.onRunning()))
                .map(rank -> World.onThread(rank, limits))
                .toList();
        new LocalJob(worlds.stream().map(Session::new).toList(), program).run();
        return worlds;
    }

    @ParameterizedTest
    @ValueSource(strings = {"ab", "aabb", "abab", "aaabb", "abbb", "abcde", "abcabcab", "aaaaaaaaaabbc", "abcdefghij"})
    @Tag("slow")
    void collectivesMatchTheReference(String layout) {
        run(layout, world -> CollectiveTrial.run(world, layout.hashCode(), 64, 40_000));
    }

    @ParameterizedTest
    @ValueSource(strings = {"aabb", "abcab"})
    @Tag("slow")
    void pipelinesMatchTheReference(String layout) {
        run(layout, world -> CollectiveTrial.run(world, 8, 16, 1_500_000));
    }

    @Test
    void aBroadcastWhoseChunksHaveGrownPassesDownAChainOfHosts() {
        int size = 11_000_003;
        run("abc", world -> {
            try (Tensor t = Noise.of(size, world.rank())) {
                world.broadcast(t, 1);
                Noise.check(t, 1);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"allReduce", "broadcast", "allGather", "reduceScatter"})
    void theBytesCrossBetweenTwoHostsOnceEachWay(String collective) {
        String layout = "aaaabbbb";
        int bytes = 4 << 20;
        List<World> worlds = run(layout, world -> {
            Tensor t = Tensor.zeros(DType.INT8, bytes);
            switch (collective) {
                case "allReduce" -> world.allReduce(t, ReduceOp.SUM);
                case "broadcast" -> world.broadcast(t, 2);
                case "reduceScatter" ->
                    world.reduceScatter(Tensor.zeros(DType.INT8, bytes / world.size()), t, ReduceOp.SUM);
                default -> world.allGather(t, Tensor.zeros(DType.INT8, bytes / world.size()));
            }
        });
        long fromAToB = worlds.subList(0, 4).stream()
                .flatMap(world -> world.engine().inspect().peers().stream())
                .filter(traffic -> layout.charAt(traffic.peer()) == 'b')
                .mapToLong(traffic -> traffic.bytesSent())
                .sum();
        long needed = collective.equals("allGather") || collective.equals("reduceScatter") ? bytes / 2 : bytes;
        assertThat(fromAToB).isBetween(needed, needed + 1024);
    }
}
