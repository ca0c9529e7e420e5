package io.rankwire.cli.launch.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.RankwireException;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.outcome.Outcome;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.store.Deadline;
import io.rankwire.store.Store;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * What the launchers of an attempt tell each other once they have joined. Main thread only, apart from its own threads.
 *
 * <pre>
 * failure   the first cause; all stop their ranks
 * signal    "SIGNAL EXIT-CODE WORDS"; all pass it on to their ranks, and nobody restarts
 * alive/K   counts up while node K's launcher runs
 * done/K    node K's ranks have ended
 * verdict   from node 0: why all restart, or empty if they do not
 * left/K    node K has read the verdict
 * </pre>
 */
final class OtherNodes {
    /** Unless ranks can be replaced, they need the store only to start. So node 0 does not wait out a node that runs on. */
    private static final Duration LINGER = Duration.ofSeconds(30);

    /** Enough for a launcher to stop its ranks and name the cause, or to answer node 0. */
    private static final Duration ANSWER_LIMIT = Duration.ofSeconds(5);

    private static final long MAX_BEAT_NANOS = 1_000_000_000;
    private static final byte[] ABSENT = {};

    private final Topology topology;
    private final Store launchers;
    private final Roster roster;
    private final Duration heartbeatTimeout;
    private volatile boolean signalled;
    private volatile boolean storeIsLost;

    OtherNodes(Topology topology, Store launchers, Roster roster, Duration heartbeatTimeout) {
        this.topology = topology;
        this.launchers = launchers;
        this.roster = roster;
        this.heartbeatTimeout = heartbeatTimeout;
    }

    static void publishFailure(Store launchers, String description) {
        launchers.compareSet("failure", ABSENT, description.getBytes(UTF_8));
    }

    /** From now on, passes on the others' failures and signals, and shows node 0 that this launcher lives. */
    void watch(Consumer<Event> events) {
        Waits.inBackground("node-failures", () -> events.accept(new Event.NodeFailed(awaitText("failure"))));
        Waits.inBackground("node-signals", () -> {
            String[] words = awaitText("signal").split(" ", 3);
            signalled = true;
            events.accept(new Event.Interrupted(words[0], Integer.parseInt(words[1]), false, words[2]));
        });
        Waits.inBackground("node-heartbeat", () -> {
            try {
                while (true) {
                    launchers.add("alive/" + topology.nodeRank(), 1);
                    LockSupport.parkNanos(Math.min(MAX_BEAT_NANOS, heartbeatTimeout.toNanos() / 8));
                }
            } finally {
                storeIsLost = true;
            }
        });
    }

    private String awaitText(String key) {
        return new String(launchers.get(key, Waits.FOREVER), UTF_8);
    }

    /** Has the ranks of all nodes get the signal, since a checkpoint takes all of them. */
    void announce(Event.Interrupted interruption) {
        // A store that does not answer must not hold up the ranks' end.
        Waits.inBackground("announce", () -> publishSignal(interruption));
    }

    private void publishSignal(Event.Interrupted interruption) {
        String text = interruption.signal() + " " + interruption.exitCode() + " the launcher of node "
                + topology.nodeRank() + " got SIG" + interruption.signal();
        launchers.compareSet("signal", ABSENT, text.getBytes(UTF_8));
    }

    /** Tells the others how this node's ranks ended. */
    void report(Outcome outcome, boolean mayRestart) {
        Waits.unlessStoreIsLost(() -> {
            Event.Interrupted interruption = outcome.interruption();
            if (interruption != null) {
                publishSignal(interruption);
            } else if (outcome.ownFault() != null || (mayRestart && !outcome.succeeded() && !isExplainedSoon())) {
                publishFailure(launchers, "on node " + topology.nodeRank() + ", " + outcome.describe());
            }
            launchers.set("done/" + topology.nodeRank(), ABSENT);
        });
    }

    /** A lost peer would hide the cause, which that peer's launcher knows. But a restart needs some cause. */
    private boolean isExplainedSoon() {
        return Waits.within(ANSWER_LIMIT, launchers, List.of("failure"));
    }

    /** On node 0, keeps the store open for the ranks that have yet to start. */
    void linger() {
        var notice = Waits.sayIfSlow(
                "this node is done; keeping the store open for the others, up to " + LINGER.toSeconds() + " s");
        Waits.within(LINGER, launchers, keysOfOthers("done/"));
        notice.cancel(false);
    }

    /** On node 0, waits until every other node is done or lost. */
    void awaitAll() {
        var notice = Waits.sayIfSlow("this node is done; keeping the store open until the others are");
        for (int node = 1; node < topology.nodes(); node++) {
            if (!awaitDone(node)) {
                String loss = "the launcher of node " + node + " has not been heard for "
                        + Words.duration(heartbeatTimeout.toNanos());
                Console.say(loss);
                launchers.set("left/" + node, ABSENT);
                if (roster.takeLosses(topology.ranksPerNode()).isEmpty()) {
                    publishFailure(launchers, loss);
                }
            }
        }
        notice.cancel(false);
    }

    private boolean awaitDone(int node) {
        Deadline silence = Deadline.after(heartbeatTimeout);
        long heard = 0;
        while (!signalled && !Waits.briefly(launchers, List.of("done/" + node))) {
            long beats = launchers.add("alive/" + node, 0);
            if (beats != heard) {
                heard = beats;
                silence = Deadline.after(heartbeatTimeout);
            } else if (silence.hasPassed()) {
                return false;
            }
        }
        return true;
    }

    /** Waits for all nodes, and returns the reason if they restart. The store's port is free for that after a close. */
    Optional<String> agreeOnRestart(Outcome outcome) {
        String verdict = topology.nodeRank() == 0 ? decide() : awaitVerdict(outcome);
        return signalled || verdict.isEmpty() ? Optional.empty() : Optional.of(verdict);
    }

    private String decide() {
        awaitAll();
        String verdict = launchers.check(List.of("signal"))
                ? ""
                : new String(launchers.tryGet("failure").orElse(ABSENT), UTF_8);
        launchers.set("verdict", verdict);
        if (!signalled) {
            Waits.within(ANSWER_LIMIT, launchers, keysOfOthers("left/"));
        }
        return verdict;
    }

    private String awaitVerdict(Outcome outcome) {
        // Should node 0 be lost, a scheduler may start it again.
        String verdict = outcome.succeeded() ? "" : outcome.describe();
        var notice = Waits.sayIfSlow("this node is done; waiting for the others, in case the job restarts");
        try {
            if (awaitFromNodeZero("verdict")) {
                verdict = launchers.getString("verdict");
                launchers.set("left/" + topology.nodeRank(), ABSENT);
                if (!verdict.isEmpty()) {
                    // Only the store's end ends this wait. Any sooner, this launcher would take it for the next one.
                    awaitFromNodeZero("never set");
                }
            }
        } catch (RankwireException _) {
            // Node 0 has closed the store.
        } finally {
            notice.cancel(false);
        }
        return verdict;
    }

    private boolean awaitFromNodeZero(String key) {
        while (!storeIsLost && !signalled) {
            if (Waits.briefly(launchers, List.of(key))) {
                return true;
            }
        }
        return false;
    }

    private List<String> keysOfOthers(String prefix) {
        return IntStream.range(1, topology.nodes())
                .mapToObj(node -> prefix + node)
                .toList();
    }
}
