package io.rankwire.cli;

import static java.util.stream.Collectors.joining;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.internal.device.DeviceProvider;
import io.rankwire.internal.error.Failure;
import java.util.List;
import java.util.Locale;

/** The flags that say how many ranks run where. They are torchrun's. */
final class TopologyOptions {
    private final RunArguments arguments;
    private final String nodes;
    private final EndpointOptions endpoint;

    TopologyOptions(RunArguments arguments) {
        this.arguments = arguments;
        this.nodes = arguments.text(RunFlag.NODES, "1");
        this.endpoint = new EndpointOptions(arguments);
    }

    /** Takes each program's {@code -n}, or none if one program has all the ranks that these flags ask for. */
    Topology check(List<Integer> counts) {
        int nodeCount = nodeCount();
        return new Topology(
                nodeCount, checkNodeRank(nodeCount), checkRanksPerNode(nodeCount, counts), endpoint.check(nodeCount));
    }

    int nodeCount() {
        String[] range = nodes.split(":", 2);
        int least = count("--nnodes", range[0], "a number");
        if (range.length > 1 && count("--nnodes", range[1], "a number") != least) {
            throw new LaunchException(
                    "--nnodes " + nodes + " is a range, and this launcher runs a fixed number of nodes;"
                            + " give one number, or start the ranks with torchrun --no-python, which takes a range");
        }
        if (arguments.isOn(RunFlag.STANDALONE) && least > 1) {
            throw new LaunchException("--standalone means one node, but --nnodes is " + nodes + "; leave one out");
        }
        return least;
    }

    private int checkNodeRank(int nodeCount) {
        Integer nodeRank = arguments.integer(RunFlag.NODE_RANK);
        if (endpoint.ignoresNodeRanks() || (nodeRank == null && endpoint.isRendezvous())) {
            return nodeCount == 1 ? 0 : Topology.BY_ARRIVAL;
        }
        if (nodeRank != null && (nodeRank < 0 || nodeRank >= nodeCount)) {
            throw new LaunchException("--node-rank " + nodeRank + " is out of range for --nnodes " + nodeCount
                    + "; use 0 to " + (nodeCount - 1) + ", or raise --nnodes");
        }
        return nodeRank == null ? 0 : nodeRank;
    }

    private int checkRanksPerNode(int nodeCount, List<Integer> counts) {
        long ranks = counts.stream().mapToLong(Integer::longValue).sum();
        String given = counts.stream().map(count -> "-n " + count).collect(joining(" plus "));
        String ranksPerNode = arguments.text(RunFlag.RANKS_PER_NODE);
        // On one node, -n says the same as PET_NPROC_PER_NODE, and a flag takes precedence over a variable.
        if (ranksPerNode == null
                || (nodeCount == 1 && !counts.isEmpty() && !arguments.isGiven(RunFlag.RANKS_PER_NODE))) {
            if (!counts.isEmpty() && nodeCount > 1) {
                throw new LaunchException(given + " is ambiguous with --nnodes " + nodeCount
                        + "; give the ranks on each node with --nproc-per-node");
            }
            return counts.isEmpty() ? 1 : countable(ranks, given + " makes " + ranks + " ranks");
        }
        int perNode = ranksFor(ranksPerNode);
        long total = (long) nodeCount * perNode;
        String product =
                "--nnodes " + nodeCount + " with --nproc-per-node " + ranksPerNode + " makes " + total + " ranks";
        if (countable(total, product) != ranks && !counts.isEmpty()) {
            throw new LaunchException(product + ", which contradicts " + given
                    + (counts.size() == 1 ? "; leave one out" : "; -n counts a program's ranks on all nodes"));
        }
        return perNode;
    }

    private static int ranksFor(String text) {
        String word = text.strip().toLowerCase(Locale.ROOT);
        int cores = Runtime.getRuntime().availableProcessors();
        try {
            return switch (word) {
                case "cpu" -> cores;
                case "gpu", "auto" -> DeviceProvider.find().count();
                default -> count("--nproc-per-node", text, "a number, cpu, gpu or auto");
            };
        } catch (Failure noGpu) {
            if (word.equals("auto")) {
                return cores;
            }
            throw new LaunchException(
                    "--nproc-per-node gpu finds no GPU (" + noGpu.getMessage() + "); use cpu, auto or a number", noGpu);
        }
    }

    private static int count(String flag, String text, String expected) {
        try {
            return requirePositive(flag, Integer.parseInt(text.strip()));
        } catch (NumberFormatException e) {
            throw new LaunchException(flag + " has '" + text + "', but needs " + expected, e);
        }
    }

    private static int countable(long ranks, String origin) {
        if (ranks > Integer.MAX_VALUE) {
            throw new LaunchException(origin + "; use at most " + Integer.MAX_VALUE);
        }
        return (int) ranks;
    }

    static int requirePositive(String flag, int value) {
        if (value < 1) {
            throw new LaunchException(flag + " " + value + " is too few; use 1 or more");
        }
        return value;
    }
}
