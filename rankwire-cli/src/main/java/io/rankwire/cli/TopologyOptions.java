package io.rankwire.cli;

import io.rankwire.cli.launch.LaunchException;
import io.rankwire.cli.launch.Topology;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how many ranks run where. All but {@code -n} are torchrun's, in both of its spellings. */
final class TopologyOptions {
    private static final String LOOPBACK = "127.0.0.1";
    private static final int TORCHRUN_PORT = 29500;
    private static final int MAX_PORT = 65535;

    @Option(names = "-n", paramLabel = "N", description = "The number of ranks (default 1).")
    @Nullable
    Integer ranks;

    @Option(names = "--nnodes", paramLabel = "N", description = "The number of nodes, each with its own launcher.")
    int nodes = 1;

    @Option(
            names = {"--node-rank", "--node_rank"},
            paramLabel = "K",
            description = "Which node this is, from 0 (default 0).")
    int nodeRank;

    @Option(
            names = {"--nproc-per-node", "--nproc_per_node"},
            paramLabel = "N",
            description = "The number of ranks on each node.")
    @Nullable
    Integer ranksPerNode;

    @Option(
            names = {"--master-addr", "--master_addr"},
            paramLabel = "HOST",
            description = "The address of node 0 (on one node, default 127.0.0.1).")
    @Nullable
    String masterAddress;

    @Option(
            names = {"--master-port", "--master_port"},
            paramLabel = "P",
            description = "The store's port (default: a free one on one node, 29500 on several).")
    @Nullable
    Integer masterPort;

    @Option(names = "--standalone", description = "One node. This is the default.")
    boolean standalone;

    Topology check() {
        requirePositive("--nnodes", nodes);
        if (standalone && nodes > 1) {
            throw new LaunchException("--standalone means one node, but --nnodes is " + nodes + "; leave one out");
        }
        if (nodeRank < 0 || nodeRank >= nodes) {
            throw new LaunchException("--node-rank " + nodeRank + " is out of range for --nnodes " + nodes
                    + "; use 0 to " + (nodes - 1) + ", or raise --nnodes");
        }
        return new Topology(nodes, nodeRank, checkRanksPerNode(), checkAddress(), checkPort());
    }

    private int checkRanksPerNode() {
        if (ranks != null) {
            requirePositive("-n", ranks);
        }
        if (ranksPerNode == null) {
            if (ranks != null && nodes > 1) {
                throw new LaunchException("-n " + ranks + " is ambiguous with --nnodes " + nodes
                        + "; give the ranks on each node with --nproc-per-node");
            }
            return ranks == null ? 1 : ranks;
        }
        requirePositive("--nproc-per-node", ranksPerNode);
        long total = (long) nodes * ranksPerNode;
        String product = "--nnodes " + nodes + " with --nproc-per-node " + ranksPerNode + " makes " + total + " ranks";
        if (total > Integer.MAX_VALUE) {
            throw new LaunchException(product + "; use at most " + Integer.MAX_VALUE);
        }
        if (ranks != null && ranks != total) {
            throw new LaunchException(product + ", which contradicts -n " + ranks + "; leave one out");
        }
        return ranksPerNode;
    }

    private String checkAddress() {
        if (masterAddress == null && nodes == 1) {
            return LOOPBACK;
        }
        if (masterAddress == null || masterAddress.isBlank()) {
            throw new LaunchException(
                    "--master-addr is missing or empty; give the address by which all nodes reach node 0");
        }
        return masterAddress;
    }

    private int checkPort() {
        if (masterPort == null) {
            return nodes == 1 ? 0 : TORCHRUN_PORT;
        }
        // Other nodes could not know which free port node 0 took.
        int lowest = nodes == 1 ? 0 : 1;
        if (masterPort < lowest || masterPort > MAX_PORT) {
            throw new LaunchException(
                    "--master-port " + masterPort + " is out of range; use " + lowest + " to " + MAX_PORT);
        }
        return masterPort;
    }

    private static void requirePositive(String flag, int value) {
        if (value < 1) {
            throw new LaunchException(flag + " " + value + " is too few; use 1 or more");
        }
    }
}
