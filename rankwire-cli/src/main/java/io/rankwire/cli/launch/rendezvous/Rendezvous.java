package io.rankwire.cli.launch.rendezvous;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.outcome.Outcome;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.store.Store;
import io.rankwire.store.TcpStore;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The store through which the ranks of one attempt find each other. Node 0's launcher hosts it. The launchers of a job on
 * several nodes use it too, under a prefix of their own. Main thread only.
 */
public final class Rendezvous implements AutoCloseable {
    private final Job job;
    private final Credentials credentials;
    private final TcpStore store;
    private final boolean hostsStore;
    private final Roster roster;
    private Topology topology;
    private @Nullable OtherNodes others;
    private boolean mayRestart;

    /** Hosts the store on node 0, and elsewhere waits for it. */
    public Rendezvous(Job job, Credentials credentials) throws InterruptedException {
        this.job = job;
        this.credentials = credentials;
        this.topology = job.topology();
        StoreOpener.Opened opened = new StoreOpener(topology, credentials).open();
        this.store = opened.store();
        this.hostsStore = opened.hosts();
        this.roster = new Roster(store, job.recovery());
    }

    /**
     * Joins the other launchers, and from then on passes on what they and the ranks announce. Takes what this launcher
     * has counted in earlier attempts, and returns the job's count of restarts.
     */
    public int join(int ownRestarts, int ownReplacements, Consumer<Event> events) {
        int restarts = ownRestarts;
        if (topology.nodes() == 1) {
            roster.open(ownReplacements, events);
        } else {
            Store launchers = store.prefixed("rankwire-launcher");
            Admission admission = new Admission(job, credentials.jobName(), launchers);
            topology = topology.withNodeRank(admission.check(hostsStore));
            roster.open(ownReplacements, events);
            restarts = admission.enter(ownRestarts);
            others = new OtherNodes(topology, launchers, roster, job.recovery().heartbeatTimeout());
            others.watch(events);
        }
        mayRestart = restarts < job.recovery().maxRestarts();
        return restarts;
    }

    /** Returns the job's, with the node rank that this launcher has joined as. */
    public Topology topology() {
        return topology;
    }

    public int port() {
        return store.port();
    }

    public Roster roster() {
        return roster;
    }

    /** Tells the other nodes at once that a signal is ending the job. */
    public void announce(Event.Interrupted interruption) {
        if (others != null) {
            others.announce(interruption);
        }
    }

    /** Tells the other nodes how this one's ranks ended. */
    public void report(Outcome outcome) {
        if (others != null) {
            others.report(outcome, mayRestart);
        }
    }

    /** Waits for as long as the other nodes need this one, and returns whether all start again. */
    public boolean leave(Outcome outcome) {
        if (outcome.interrupted()) {
            return false;
        }
        if (others == null) {
            return mayRestart && !outcome.succeeded();
        }
        if (mayRestart) {
            Optional<String> reason = others.agreeOnRestart(outcome);
            reason.filter(_ -> outcome.succeeded()).ifPresent(Console::say);
            return reason.isPresent();
        }
        if (hostsStore && outcome.succeeded()) {
            if (job.recovery().sparesSurvivors()) {
                others.awaitAll();
            } else {
                others.linger();
            }
        }
        return false;
    }

    @Override
    public void close() {
        store.close();
    }
}
