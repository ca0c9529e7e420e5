package io.rankwire.cli.launch.job;

/**
 * Where a job's ranks run, seen from one node. Node k holds the ranks from k times {@code ranksPerNode} on.
 *
 * @param masterPort the port of the store on node 0; 0 for a free one
 */
public record Topology(int nodes, int nodeRank, int ranksPerNode, String masterAddress, int masterPort) {
    public int worldSize() {
        return nodes * ranksPerNode;
    }

    public int worldRank(int localRank) {
        return nodeRank * ranksPerNode + localRank;
    }
}
