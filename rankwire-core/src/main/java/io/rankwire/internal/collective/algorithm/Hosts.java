package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.p2p.Communicator;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Which of a group's ranks share a host. Hosts are numbered in the order of their lowest ranks. */
final class Hosts {
    final int[][] ranks;
    final int[] hostOf;

    /** Each rank's index among those of its host. */
    final int[] indexOf;

    Hosts(Communicator group) {
        ranks = partition(group, IntStream.range(0, group.size()).toArray());
        hostOf = new int[group.size()];
        indexOf = new int[group.size()];
        for (int host = 0; host < ranks.length; host++) {
            for (int index = 0; index < ranks[host].length; index++) {
                hostOf[ranks[host][index]] = host;
                indexOf[ranks[host][index]] = index;
            }
        }
    }

    static int[][] partition(Communicator group, int[] members) {
        Map<Integer, List<Integer>> byHost = new LinkedHashMap<>();
        for (int member : members) {
            byHost.computeIfAbsent(group.host(member), _ -> new ArrayList<>()).add(member);
        }
        return byHost.values().stream()
                .map(list -> list.stream().mapToInt(Integer::intValue).toArray())
                .toArray(int[][]::new);
    }
}
