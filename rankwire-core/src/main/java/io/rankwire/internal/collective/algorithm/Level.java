package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.p2p.Communicator;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One level of a reduction's hierarchy. Its ranks form teams of at most 8, each within a host if hosts have several. The
 * first members of a team own a piece each of the data, and the owners of piece j, one from each team, are the ranks of
 * {@code uppers.get(j)}. The top level has a single team.
 */
final class Level {
    private static final int MAX_TEAM = 8;

    /** Smaller pieces would cost more in messages than they gain by sharing out the work. */
    private static final long MIN_PIECE_ELEMENTS = 2048;

    /** Pieces start on a cache line, so no two ranks write the same one. */
    private static final long PIECE_GRAIN = 64;

    /** Elements from {@code from} up to {@code to}. */
    record Range(long from, long to) {
        long count() {
            return to - from;
        }
    }

    final int[][] teams;
    final List<Level> uppers;
    final int maxOwners;
    final int depth;

    Level(Communicator group, int[] ranks) {
        int[][] hosts = Hosts.partition(group, ranks);
        teams = (hosts.length < ranks.length ? Arrays.stream(hosts) : Stream.of(ranks))
                .flatMap(Level::cut)
                .toArray(int[][]::new);
        maxOwners = Arrays.stream(teams).mapToInt(team -> team.length).min().orElseThrow();
        uppers = IntStream.range(0, teams.length == 1 ? 0 : maxOwners)
                .mapToObj(piece -> new Level(
                        group,
                        Arrays.stream(teams).mapToInt(team -> team[piece]).toArray()))
                .toList();
        depth = uppers.isEmpty() ? 1 : 1 + uppers.getFirst().depth;
    }

    private static Stream<int[]> cut(int[] ranks) {
        int count = Math.ceilDiv(ranks.length, MAX_TEAM);
        return IntStream.range(0, count)
                .mapToObj(i -> Arrays.copyOfRange(ranks, i * ranks.length / count, (i + 1) * ranks.length / count));
    }

    int[] teamOf(int rank) {
        return Arrays.stream(teams)
                .filter(team -> indexIn(team, rank) >= 0)
                .findFirst()
                .orElseThrow();
    }

    static int indexIn(int[] team, int rank) {
        for (int i = 0; i < team.length; i++) {
            if (team[i] == rank) {
                return i;
            }
        }
        return -1;
    }

    int owners(Range range) {
        return Math.clamp(range.count() / MIN_PIECE_ELEMENTS, 1, maxOwners);
    }

    Range piece(Range range, int index) {
        long step = Math.ceilDiv(range.count(), owners(range) * PIECE_GRAIN) * PIECE_GRAIN;
        return new Range(range.from + index * step, Math.min(range.to, range.from + (index + 1) * step));
    }
}
