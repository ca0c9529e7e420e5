package io.rankwire.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.rankwire.RankwireException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.store.Store;
import io.rankwire.store.TcpStore;
import java.net.BindException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The store through which the ranks of one attempt find each other. Node 0's launcher hosts it.
 *
 * <p>The launchers of a job on several nodes use it too, under a prefix of their own: {@code layout} holds the flags
 * that they must agree on, {@code joined/K} and {@code done/K} follow node K, and {@code failure} tells all to stop.
 */
final class Rendezvous implements AutoCloseable {
    /** Ranks need the store only to start, so node 0 does not wait out a node that runs on for long. */
    private static final Duration LINGER = Duration.ofSeconds(30);

    private static final Duration FOREVER = Duration.ofDays(36_500);
    private static final int PATIENCE_SECONDS = 5;
    private static final byte[] ABSENT = {};

    private final Topology topology;
    private final TcpStore store;
    private final Store launchers;

    /** Hosts the store on node 0, and elsewhere waits for it. */
    Rendezvous(Topology topology, @Nullable String token) {
        this.topology = topology;
        TcpStore.Builder builder = TcpStore.builder(topology.masterAddress(), topology.masterPort());
        if (token != null) {
            builder.token(token);
        }
        store = topology.nodeRank() == 0 ? host(builder) : connect(builder);
        launchers = store.prefixed("rankwire-launcher");
    }

    private TcpStore host(TcpStore.Builder builder) {
        try {
            return builder.host();
        } catch (RankwireException e) {
            String flags = e.getCause() instanceof BindException ? "--master-port and --master-addr" : "--master-addr";
            throw new LaunchException(e.getMessage() + " (check " + flags + ")", e);
        }
    }

    private TcpStore connect(TcpStore.Builder builder) {
        var notice = sayIfSlow("waiting for node 0 at " + topology.masterAddress() + ":" + topology.masterPort());
        try {
            return builder.connect();
        } finally {
            notice.cancel(false);
        }
    }

    int port() {
        return store.port();
    }

    /** Checks this launcher's flags against the others', and from then on passes on their failures. */
    void join(Consumer<Event> events) {
        if (topology.nodes() == 1) {
            return;
        }
        String layout = "--nnodes " + topology.nodes() + " --nproc-per-node " + topology.ranksPerNode();
        String agreed = new String(launchers.compareSet("layout", ABSENT, layout.getBytes(UTF_8)), UTF_8);
        if (!agreed.equals(layout)) {
            throw refuse("node " + topology.nodeRank() + " has " + layout + ", but another has " + agreed
                    + "; give all nodes the same");
        }
        if (launchers.add("joined/" + topology.nodeRank(), 1) > 1) {
            throw refuse("two launchers have --node-rank " + topology.nodeRank() + "; give each node its own");
        }
        Thread.ofPlatform().daemon().name("other-nodes").start(() -> {
            try {
                events.accept(new Event.NodeFailed(new String(launchers.get("failure", FOREVER), UTF_8)));
            } catch (RankwireException | IllegalStateException _) {
                // The store has closed. Ranks that have started notice a lost peer by themselves.
            }
        });
    }

    private LaunchException refuse(String reason) {
        publishFailure(reason);
        return new LaunchException(reason);
    }

    private void publishFailure(String description) {
        launchers.compareSet("failure", ABSENT, description.getBytes(UTF_8));
    }

    /** Tells the other nodes how this one's ranks ended. After a success, node 0 keeps the store open for them. */
    void leave(Outcome outcome) {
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
                () -> Console.say(message), CompletableFuture.delayedExecutor(PATIENCE_SECONDS, SECONDS));
    }

    @Override
    public void close() {
        store.close();
    }
}
