package io.rankwire.cli.launch.job;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What the user asked to run.
 *
 * @param segments the programs of all nodes, in the order of their ranks
 * @param environment variables for every rank, on top of the launcher's own
 * @param shownLocalRanks those whose output the launcher prints; empty for all
 */
public record Job(
        Topology topology,
        List<Segment> segments,
        Map<String, String> environment,
        @Nullable Path logDir,
        Set<Integer> shownLocalRanks,
        @Nullable Path trace,
        Recovery recovery,
        Shutdown shutdown,
        @Nullable Debugging debugging) {
    public Segment segmentOf(int rank) {
        int remaining = rank;
        for (Segment segment : segments) {
            remaining -= segment.ranks();
            if (remaining < 0) {
                return segment;
            }
        }
        throw new IllegalArgumentException("no program for rank " + rank);
    }

    /** Returns the programs that this node may have to run. */
    public List<Segment> localSegments() {
        return topology.nodeRank() == Topology.BY_ARRIVAL
                ? segments
                : IntStream.range(0, topology.ranksPerNode())
                        .mapToObj(localRank -> segmentOf(topology.worldRank(localRank)))
                        .toList();
    }

    /** Returns whether some ranks run a command, and so may be PyTorch's. */
    public boolean hasCommands() {
        return !segments.stream().allMatch(Segment::isJava);
    }

    public boolean usesGloo() {
        return usesBackend("gloo");
    }

    public boolean usesNccl() {
        return usesBackend("nccl");
    }

    private boolean usesBackend(String name) {
        String backend = environment.getOrDefault("RANKWIRE_BACKEND", System.getenv("RANKWIRE_BACKEND"));
        return backend != null && backend.strip().equalsIgnoreCase(name);
    }
}
