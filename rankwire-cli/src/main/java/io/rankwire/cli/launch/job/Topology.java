package io.rankwire.cli.launch.job;

/** Where a job's ranks run, seen from one node. Node k holds the ranks from k times {@code ranksPerNode} on. */
public record Topology(int nodes, int nodeRank, int ranksPerNode, Endpoint endpoint) {
    /** Stands for a node rank that the rendezvous will give out. */
    public static final int BY_ARRIVAL = -1;

    public Topology withNodeRank(int assigned) {
        return new Topology(nodes, assigned, ranksPerNode, endpoint);
    }

    public int worldSize() {
        return nodes * ranksPerNode;
    }

    public int worldRank(int localRank) {
        return nodeRank * ranksPerNode + localRank;
    }

    public int localRank(int worldRank) {
        return worldRank % ranksPerNode;
    }
}
