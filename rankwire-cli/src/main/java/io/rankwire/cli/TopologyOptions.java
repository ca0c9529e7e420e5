package io.rankwire.cli;

import static java.util.stream.Collectors.joining;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Topology;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how many ranks run where. They are torchrun's, in both of its spellings. */
final class TopologyOptions {
    private static final String LOOPBACK = "127.0.0.1";
    private static final int TORCHRUN_PORT = 29500;
    private static final int MAX_PORT = 65535;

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

    /** Takes each program's {@code -n}, or none if one program has all the ranks that these flags ask for. */
    Topology check(List<Integer> counts) {
        requirePositive("--nnodes", nodes);
        if (standalone && nodes > 1) {
            throw new LaunchException("--standalone means one node, but --nnodes is " + nodes + "; leave one out");
        }
        if (nodeRank < 0 || nodeRank >= nodes) {
            throw new LaunchException("--node-rank " + nodeRank + " is out of range for --nnodes " + nodes
                    + "; use 0 to " + (nodes - 1) + ", or raise --nnodes");
        }
        return new Topology(nodes, nodeRank, checkRanksPerNode(counts), checkAddress(), checkPort());
    }

    private int checkRanksPerNode(List<Integer> counts) {
        long ranks = counts.stream().mapToLong(Integer::longValue).sum();
        String given = counts.stream().map(count -> "-n " + count).collect(joining(" plus "));
        if (ranksPerNode == null) {
            if (!counts.isEmpty() && nodes > 1) {
                throw new LaunchException(given + " is ambiguous with --nnodes " + nodes
                        + "; give the ranks on each node with --nproc-per-node");
            }
            return counts.isEmpty() ? 1 : countable(ranks, given + " makes " + ranks + " ranks");
        }
        requirePositive("--nproc-per-node", ranksPerNode);
        long total = (long) nodes * ranksPerNode;
        String product = "--nnodes " + nodes + " with --nproc-per-node " + ranksPerNode + " makes " + total + " ranks";
        if (countable(total, product) != ranks && !counts.isEmpty()) {
            throw new LaunchException(product + ", which contradicts " + given
                    + (counts.size() == 1 ? "; leave one out" : "; -n counts a program's ranks on all nodes"));
        }
        return ranksPerNode;
    }

    private static int countable(long ranks, String origin) {
        if (ranks > Integer.MAX_VALUE) {
            throw new LaunchException(origin + "; use at most " + Integer.MAX_VALUE);
        }
        return (int) ranks;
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

    static void requirePositive(String flag, int value) {
        if (value < 1) {
            throw new LaunchException(flag + " " + value + " is too few; use 1 or more");
        }
    }
}
