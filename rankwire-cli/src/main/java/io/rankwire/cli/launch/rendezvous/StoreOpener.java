package io.rankwire.cli.launch.rendezvous;

import io.rankwire.RankwireException;
import io.rankwire.cli.launch.job.Endpoint;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.store.Deadline;
import io.rankwire.store.TcpStore;
import java.net.BindException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/** Hosts the job's store on node 0, and elsewhere waits for it. Without node ranks, whoever can host it is node 0. */
final class StoreOpener {
    /** A store, and whether this launcher hosts it. */
    record Opened(TcpStore store, boolean hosts) {}

    private final Topology topology;
    private final Endpoint endpoint;
    private final Credentials credentials;
    private final AtomicBoolean hasRefused = new AtomicBoolean();

    StoreOpener(Topology topology, Credentials credentials) {
        this.topology = topology;
        this.endpoint = topology.endpoint();
        this.credentials = credentials;
    }

    Opened open() throws InterruptedException {
        boolean byArrival = topology.nodeRank() == Topology.BY_ARRIVAL;
        Boolean told = byArrival ? endpoint.isHost() : Boolean.valueOf(topology.nodeRank() == 0);
        if (told != null ? told : isEndpointHere()) {
            try {
                return new Opened(
                        credentials.store(endpoint).onRefusal(this::onRefusal).host(), true);
            } catch (RankwireException e) {
                boolean inUse = e.getCause() instanceof BindException;
                // Several launchers may be on the endpoint's machine, and the first takes the port.
                if (told != null || !inUse) {
                    String flags = inUse ? "--master-port and --master-addr" : "--master-addr";
                    throw new LaunchException(
                            e.getMessage() + " (check " + (byArrival ? "--rdzv-endpoint" : flags) + ")", e);
                }
            }
        }
        return new Opened(connect(byArrival), false);
    }

    /** A pod's name may take a while to appear in DNS. */
    private boolean isEndpointHere() throws InterruptedException {
        var notice = Waits.sayIfSlow("waiting for the name " + endpoint.host() + " to resolve");
        try {
            for (Deadline deadline = Deadline.after(endpoint.timeout()); ; Thread.sleep(Waits.SLICE)) {
                try {
                    return Stream.of(InetAddress.getAllByName(endpoint.host())).anyMatch(Addresses::isOfThisHost);
                } catch (UnknownHostException e) {
                    if (deadline.hasPassed()) {
                        throw new LaunchException(
                                "the host " + endpoint.host() + " is unknown here; check --rdzv-endpoint", e);
                    }
                }
            }
        } finally {
            notice.cancel(false);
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

    private TcpStore connect(boolean byArrival) {
        var notice = Waits.sayIfSlow("waiting for node 0 at " + endpoint
                + (byArrival ? "; if no node has that address as its own, give one --rdzv-conf is_host=1" : ""));
        try {
            return credentials.store(endpoint).connect();
        } catch (RankwireException e) {
            throw new LaunchException(credentials.explain(e), e);
        } finally {
            notice.cancel(false);
        }
    }
}
