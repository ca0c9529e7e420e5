package io.rankwire.cli.launch.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.internal.bootstrap.placement.JobName;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.store.Deadline;
import io.rankwire.store.Store;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * A launcher's entry into a job on several nodes.
 *
 * <pre>
 * job, layout   what all launchers must agree on
 * arrivals      counts those that came without a node rank, node 0 aside
 * joined/K      counts those that claim to be node K
 * restarts      each one's count of restarts
 * nodes, whole  counts those that have joined; says that all have
 * </pre>
 */
final class Admission {
    /** Node 0 names its job as soon as its store is up. */
    private static final Duration NAMING_LIMIT = Duration.ofSeconds(10);

    private static final byte[] ABSENT = {};

    private final Job job;
    private final Topology topology;
    private final String jobName;
    private final Store launchers;

    Admission(Job job, String jobName, Store launchers) {
        this.job = job;
        this.topology = job.topology();
        this.jobName = jobName;
        this.launchers = launchers;
    }

    /** Checks this launcher's flags against the others', and returns its node rank. */
    int check(boolean hostsStore) {
        if (hostsStore) {
            launchers.set("job", jobName);
        } else {
            checkJob();
        }
        String layout = "--nnodes " + topology.nodes() + " --nproc-per-node " + topology.ranksPerNode()
                + job.recovery().flags();
        String agreed = new String(launchers.compareSet("layout", ABSENT, layout.getBytes(UTF_8)), UTF_8);
        if (!agreed.equals(layout)) {
            throw refuse(who() + " has " + layout + ", but another has " + agreed + "; give all nodes the same");
        }
        int nodeRank = topology.nodeRank() != Topology.BY_ARRIVAL
                ? topology.nodeRank()
                : hostsStore ? 0 : (int) launchers.add("arrivals", 1);
        if (nodeRank >= topology.nodes()) {
            throw new LaunchException(
                    "the job at " + topology.endpoint() + " has its " + topology.nodes()
                            + " nodes already; start no more launchers than --nnodes, or give this job another --rdzv-endpoint");
        }
        if (launchers.add("joined/" + nodeRank, 1) > 1) {
            throw refuse("two launchers have --node-rank " + nodeRank + "; give each node its own");
        }
        return nodeRank;
    }

    /**
     * Counts this launcher in, and returns the job's count of restarts. To learn that it waits for all others, as a
     * launcher that a scheduler has started again knows nothing of earlier attempts.
     */
    int enter(int restarts) {
        launchers.append("restarts", (restarts + " ").getBytes(UTF_8));
        if (launchers.add("nodes", 1) == topology.nodes()) {
            launchers.set("whole", ABSENT);
        }
        if (job.recovery().maxRestarts() == 0) {
            return 0;
        }
        awaitAllNodes();
        return Stream.of(launchers.getString("restarts").strip().split(" ", -1))
                .mapToInt(Integer::parseInt)
                .max()
                .orElseThrow();
    }

    private void awaitAllNodes() {
        Duration timeout = topology.endpoint().timeout();
        var notice =
                Waits.sayIfSlow("waiting for all " + topology.nodes() + " nodes to join at " + topology.endpoint());
        try {
            for (Deadline deadline = Deadline.after(timeout); !Waits.briefly(launchers, List.of("whole")); ) {
                if (deadline.hasPassed()) {
                    OtherNodes.publishFailure(
                            launchers,
                            "only " + launchers.add("nodes", 0) + " of " + topology.nodes() + " nodes joined within "
                                    + Words.duration(timeout.toNanos())
                                    + "; start a launcher on each, or raise --rdzv-conf timeout=SECONDS");
                }
                if (launchers.check(List.of("failure")) && !launchers.check(List.of("whole"))) {
                    throw new LaunchException(launchers.getString("failure"));
                }
            }
        } finally {
            notice.cancel(false);
        }
    }

    /** A launcher of another job leaves without a trace, so that the job which has the port carries on. */
    private void checkJob() {
        if (!Waits.within(NAMING_LIMIT, launchers, List.of("job"))) {
            throw new LaunchException("the store at " + topology.endpoint()
                    + " is not that of a `rankwire run` on several nodes; give this job a --master-port of its own");
        }
        String theirs = launchers.getString("job");
        if (!theirs.equals(jobName)) {
            throw new LaunchException(who() + " of " + JobName.describe(jobName) + " cannot join: "
                    + JobName.describe(theirs) + " meets at " + topology.endpoint()
                    + "; give each job a port of its own, or if they are one job, give all its launchers the same"
                    + " RANKWIRE_JOB_ID");
        }
    }

    private String who() {
        return topology.nodeRank() == Topology.BY_ARRIVAL ? "a node" : "node " + topology.nodeRank();
    }

    /** A mistake in the flags stops the other launchers too, unless their job is whole without this one. */
    private LaunchException refuse(String reason) {
        if (launchers.check(List.of("whole"))) {
            return new LaunchException(
                    "a job with all its nodes is already running at " + topology.endpoint() + ", and " + reason);
        }
        OtherNodes.publishFailure(launchers, reason);
        return new LaunchException(reason);
    }
}
