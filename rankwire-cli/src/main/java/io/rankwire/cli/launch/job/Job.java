package io.rankwire.cli.launch.job;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the user asked to run.
 *
 * @param segments the programs of all nodes, in the order of their ranks
 * @param environment variables for every rank, on top of the launcher's own
 */
public record Job(
        Topology topology,
        List<Segment> segments,
        Map<String, String> environment,
        @Nullable Path logDir,
        @Nullable Path trace,
        int maxRestarts) {
    public Segment segmentOf(int localRank) {
        int remaining = topology.worldRank(localRank);
        for (Segment segment : segments) {
            remaining -= segment.ranks();
            if (remaining < 0) {
                return segment;
            }
        }
        throw new IllegalArgumentException("no program for the local rank " + localRank);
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
