package io.rankwire.cli.launch.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.rankwire.RankwireException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.outcome.Outcome;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.internal.bootstrap.placement.JobName;
import io.rankwire.store.Store;
import io.rankwire.store.TcpStore;
import java.net.BindException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The store through which the ranks of one attempt find each other. Node 0's launcher hosts it.
 *
 * <p>The launchers of a job on several nodes use it too, under a prefix of their own: {@code job} and {@code layout} hold
 * what they must agree on, {@code joined/K} and {@code done/K} follow node K, {@code nodes} counts those that have
 * joined, {@code whole} says that all have, and {@code failure} tells all to stop.
 */
public final class Rendezvous implements AutoCloseable {
    /** Ranks need the store only to start, so node 0 does not wait out a node that runs on for long. */
    private static final Duration LINGER = Duration.ofSeconds(30);

    /** Node 0 names its job as soon as its store is up. */
    private static final Duration NAMING_LIMIT = Duration.ofSeconds(10);

    private static final Duration FOREVER = Duration.ofDays(36_500);
    private static final int NOTICE_DELAY_SECONDS = 5;
    private static final byte[] ABSENT = {};

    private final Topology topology;
    private final Credentials credentials;
    private final AtomicBoolean hasRefused = new AtomicBoolean();
    private final TcpStore store;
    private final Store launchers;

    /** Hosts the store on node 0, and elsewhere waits for it. */
    public Rendezvous(Topology topology, Credentials credentials) {
        this.topology = topology;
        this.credentials = credentials;
        TcpStore.Builder builder = credentials.store(topology);
        store = topology.nodeRank() == 0 ? host(builder) : connect(builder);
        launchers = store.prefixed("rankwire-launcher");
    }

    private TcpStore host(TcpStore.Builder builder) {
        try {
            return builder.onRefusal(this::onRefusal).host();
        } catch (RankwireException e) {
            String flags = e.getCause() instanceof BindException ? "--master-port and --master-addr" : "--master-addr";
            throw new LaunchException(e.getMessage() + " (check " + flags + ")", e);
        }
    }

    /** The client may be a stranger, so the job goes on. It is said once, as strangers must not fill the screen. */
    private void onRefusal(String client) {
        if (topology.nodes() > 1 && !hasRefused.getAndSet(true)) {
            Console.say("the store turned away " + client + ". If that is another node of this job: "
                    + (client.endsWith("version of Rankwire")
                            ? "use the same version everywhere"
                            : credentials.advice()));
        }
    }

    private TcpStore connect(TcpStore.Builder builder) {
        var notice = sayIfSlow("waiting for node 0 at " + address());
        try {
            return builder.connect();
        } catch (RankwireException e) {
            throw new LaunchException(credentials.explain(e), e);
        } finally {
            notice.cancel(false);
        }
    }

    public int port() {
        return store.port();
    }

    /** Checks this launcher's flags against the others', and from then on passes on their failures. */
    public void join(Consumer<Event> events) {
        if (topology.nodes() == 1) {
            return;
        }
        checkJob();
        String layout = "--nnodes " + topology.nodes() + " --nproc-per-node " + topology.ranksPerNode();
        String agreed = new String(launchers.compareSet("layout", ABSENT, layout.getBytes(UTF_8)), UTF_8);
        if (!agreed.equals(layout)) {
            throw refuse("node " + topology.nodeRank() + " has " + layout + ", but another has " + agreed
                    + "; give all nodes the same");
        }
        if (launchers.add("joined/" + topology.nodeRank(), 1) > 1) {
            throw refuse("two launchers have --node-rank " + topology.nodeRank() + "; give each node its own");
        }
        if (launchers.add("nodes", 1) == topology.nodes()) {
            launchers.set("whole", ABSENT);
        }
        Thread.ofPlatform().daemon().name("other-nodes").start(() -> {
            try {
                events.accept(new Event.NodeFailed(new String(launchers.get("failure", FOREVER), UTF_8)));
            } catch (RankwireException | IllegalStateException _) {
                // The store has closed. Ranks that have started notice a lost peer by themselves.
            }
        });
    }

    /** A launcher of another job leaves without a trace, so that the job which has the port carries on. */
    private void checkJob() {
        if (topology.nodeRank() == 0) {
            launchers.set("job", credentials.jobName());
            return;
        }
        String theirs = jobOfNodeZero();
        if (!theirs.equals(credentials.jobName())) {
            throw new LaunchException("node " + topology.nodeRank() + " of " + JobName.describe(credentials.jobName())
                    + " cannot join: " + JobName.describe(theirs) + " meets at " + address()
                    + "; give each job a --master-port of its own, or if they are one job, give all its launchers the"
                    + " same RANKWIRE_JOB_ID");
        }
    }

    private String jobOfNodeZero() {
        try {
            return new String(launchers.get("job", NAMING_LIMIT), UTF_8);
        } catch (WaitTimeoutException e) {
            throw new LaunchException(
                    "the store at " + address() + " is not that of a `rankwire run` on several nodes; give this job a"
                            + " --master-port of its own",
                    e);
        }
    }

    private String address() {
        return topology.masterAddress() + ":" + topology.masterPort();
    }

    /** A mistake in the flags stops the other launchers too, unless their job is whole without this one. */
    private LaunchException refuse(String reason) {
        if (launchers.check(List.of("whole"))) {
            return new LaunchException(
                    "a job with all its nodes is already running at " + address() + ", and " + reason);
        }
        publishFailure(reason);
        return new LaunchException(reason);
    }

    private void publishFailure(String description) {
        launchers.compareSet("failure", ABSENT, description.getBytes(UTF_8));
    }

    /** Tells the other nodes how this one's ranks ended. After a success, node 0 keeps the store open for them. */
    public void leave(Outcome outcome) {
        if (topology.nodes() == 1) {
            return;
        }
        try {
            // A lost peer is not published: it would hide the cause, which that peer's launcher knows.
            if (outcome.ownFault() != null || outcome.interrupted()) {
                publishFailure("on node " + topology.nodeRank() + ", " + outcome.describe());
            }
            launchers.set("done/" + topology.nodeRank(), ABSENT);
        } catch (RankwireException _) {
            // Node 0 has ended, so nobody is listening.
        }
        if (topology.nodeRank() == 0 && outcome.succeeded()) {
            awaitOtherNodes();
        }
    }

    private void awaitOtherNodes() {
        List<String> keys = IntStream.range(1, topology.nodes())
                .mapToObj(node -> "done/" + node)
                .toList();
        var notice = sayIfSlow(
                "this node is done; keeping the store open for the others, up to " + LINGER.toSeconds() + " s");
        try {
            launchers.await(keys, LINGER);
        } catch (WaitTimeoutException _) {
            // They run on, or were started without a launcher.
        } finally {
            notice.cancel(false);
        }
    }

    private static CompletableFuture<Void> sayIfSlow(String message) {
        return CompletableFuture.runAsync(
                () -> Console.say(message), CompletableFuture.delayedExecutor(NOTICE_DELAY_SECONDS, SECONDS));
    }

    @Override
    public void close() {
        store.close();
    }
}
