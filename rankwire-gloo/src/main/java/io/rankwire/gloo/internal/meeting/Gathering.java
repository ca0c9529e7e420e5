package io.rankwire.gloo.internal.meeting;

import io.rankwire.gloo.internal.meeting.Switchboard.Connected;
import io.rankwire.gloo.internal.wire.Audit;
import io.rankwire.gloo.internal.wire.GlooChannel;
import io.rankwire.internal.bootstrap.Venue;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.FrameChannel;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.runtime.World;
import io.rankwire.internal.store.StoreClient;
import io.rankwire.internal.store.TcpStoreClient;
import io.rankwire.internal.transport.local.LocalEndpoints;
import io.rankwire.internal.transport.tcp.SocketOutput;
import io.rankwire.internal.transport.tcp.TcpEndpoint;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One rank's way into a world: reaches the store, connects to every other rank, makes the links and starts the engine. */
public final class Gathering {
    /** Ends a reason that shows the job to reach beyond loopback. */
    static final String NEEDS_TRUST = ", but Gloo's protocol has neither authentication nor encryption, so it stays on"
            + " loopback. If you trust everybody on the network, set RANKWIRE_TRUSTED_NETWORK=true on every Java rank";

    private static final String HIDDEN_STORE = " (on this host; ranks on others need RANKWIRE_TRUSTED_NETWORK=true)";
    private static final String INTERFACES = "GLOO_SOCKET_IFNAME";
    private static final Duration LOOK_FOR_STORE = Duration.ofSeconds(3);

    /** Finding out who is late takes a request for each missing rank, so it is done less often. */
    private static final int LOOKS_PER_ROLL_CALL = 4;

    /** Carries the start-up's error past the code that deals with a lost store. */
    private static final class Refused extends Exception {
        private static final long serialVersionUID = 1L;

        final Failure error;

        Refused(Failure error) {
            this.error = error;
        }
    }

    private record Call(int device, Connected connected) {}

    private final Venue venue;
    private final Map<String, String> environment;
    private final Greeting greeting;
    private final List<Mesh> meshes = new ArrayList<>();

    /** Connections that belong to no link yet. */
    private final List<Call> calls = new ArrayList<>();

    /** Set while the store is open. */
    private @Nullable Refusals refusals;

    private Gathering(Venue venue, Map<String, String> environment) {
        this.venue = venue;
        this.environment = environment;
        this.greeting = Greeting.random(Terms.of(venue.limits(), venue.size()));
    }

    /** Returns once the world has started. */
    public static Connector join(Venue venue, Map<String, String> environment) {
        Gathering gathering = new Gathering(venue, environment);
        try {
            return gathering.run();
        } catch (IOException e) {
            throw gathering.abandon(new Failure(venue.cannotStart() + e, e));
        } catch (InterruptedException e) {
            var interrupted = gathering.abandon(new Failure.Interrupted(venue.cannotStart() + "it was interrupted"));
            Thread.currentThread().interrupt();
            throw interrupted;
        } catch (RuntimeException e) {
            throw gathering.abandon(e);
        }
    }

    private RuntimeException abandon(RuntimeException cause) {
        calls.forEach(call -> EventSelector.hangUp(call.connected.socket()));
        venue.abandon();
        return cause;
    }

    private Connector run() throws IOException, InterruptedException {
        List<String> names = Arrays.stream(
                        environment.getOrDefault(INTERFACES, "").split(","))
                .map(String::strip)
                .filter(name -> !name.isEmpty())
                .toList();
        List<InetAddress> chosen = venue.addressesOf(names, INTERFACES);
        for (InetAddress address : chosen) {
            if (!venue.trustsNetwork() && !address.isLoopbackAddress()) {
                throw refuse((names.isEmpty() ? "RANKWIRE_NETWORK_INTERFACE" : INTERFACES) + " has it listen on "
                        + address.getHostAddress() + NEEDS_TRUST
                        + ". On one host, name the loopback interface or none");
            }
        }
        StoreClient store = openStore();
        List<InetAddress> addresses = chosen.isEmpty() ? List.of(addressTowards(store)) : chosen;
        for (InetAddress address : addresses) {
            Switchboard switchboard = new Switchboard(venue, address, greeting, venue.rank(), venue.size());
            meshes.add(venue.keep(
                    new Mesh(venue, switchboard, AddressBook.WORLD, meshes.size(), venue.rank(), venue.size())));
        }
        AddressBook book = new AddressBook(store, venue);
        try {
            while (!connect(book)) {
                book.close();
                book = new AddressBook(openStore(), venue);
            }
        } catch (Mesh.Obstacle e) {
            String reason = "rank " + e.rank + " " + e.getMessage();
            throw e.lost ? new Failure.PeerLost(e.rank, venue.cannotStart() + reason) : refuse(reason);
        } catch (Refused e) {
            throw e.error;
        }
        return start(book, addresses);
    }

    /** A host's name may resolve only once that host has started, so it is looked at after each try too. */
    private StoreClient openStore() throws IOException, InterruptedException {
        refusals = null;
        checkStoreHost();
        while (true) {
            Optional<StoreClient> store = venue.tryOpenStore();
            refusals = store.map(open -> new Refusals(open, venue)).orElse(null);
            checkStoreHost();
            if (store.isPresent()) {
                return store.get();
            }
            venue.stillAwaiting("the store");
        }
    }

    private void checkStoreHost() throws IOException, InterruptedException {
        InetAddress host = venue.trustsNetwork() ? null : venue.storeHost().orElse(null);
        if (host != null && !Venue.isOfThisHost(host)) {
            throw refuse("the store is on another host, at " + host.getHostAddress() + NEEDS_TRUST);
        }
    }

    /** Tells the other Java ranks why this one will not start, if the store is there in a moment, and returns the error. */
    private Failure refuse(String reason) throws InterruptedException {
        Failure refusal = new Failure(venue.cannotStart() + reason);
        try {
            if (refusals == null) {
                refusals = venue.tryOpenStore(LOOK_FOR_STORE)
                        .map(store -> new Refusals(store, venue))
                        .orElse(null);
            }
            if (refusals != null) {
                refusals.publish(refusal);
            }
        } catch (IOException | Failure e) {
            refusal.addSuppressed(e);
        }
        return refusal;
    }

    /** PyTorch's own default is nearly always IPv4, and all ranks need the same family. */
    private InetAddress addressTowards(StoreClient store) {
        return venue.trustsNetwork()
                        && store instanceof TcpStoreClient tcp
                        && !tcp.localAddress().isLoopbackAddress()
                ? tcp.localAddress()
                : InetAddress.ofLiteral("127.0.0.1");
    }

    /** Returns false if the store ended before rank 0 was reached, since it may have been the last job's. */
    private boolean connect(AddressBook book) throws Mesh.Obstacle, InterruptedException, Refused {
        Refusals others = Objects.requireNonNull(refusals);
        try {
            meshes.forEach(mesh -> mesh.publish(book));
            if (meshes.getFirst().mayMeetOldCards() || !(venue.hostsStore() || venue.mayReopenStore())) {
                others.passOverPresent();
            }
            if (venue.rank() > 0 && !venue.isLaunchersStore() && book.hasDefaultBackendsLeader()) {
                // It is no error yet: that rank may be about to close one world and open this one.
                Warnings.log(
                        "rank " + venue.rank() + " has the backend gloo, but rank 0 has another; give all Java ranks"
                                + " the same RANKWIRE_BACKEND");
            }
            for (Mesh mesh : meshes) {
                settle(mesh, others);
            }
            return true;
        } catch (Failure.Interrupted | Failure.Timeout e) {
            throw e;
        } catch (Failure storeLost) {
            if (venue.mayReopenStore() && meshes.getFirst().missing.contains(0)) {
                return false;
            }
            throw new Failure(venue.cannotStart() + storeLost.getMessage(), storeLost);
        }
    }

    private void settle(Mesh mesh, Refusals others) throws Mesh.Obstacle, InterruptedException, Refused {
        long intervalNanos =
                Math.min(Refusals.INTERVAL.toNanos(), venue.limits().timeoutNanos() / 4);
        long lookedNanos = System.nanoTime();
        String late = "the other ranks";
        for (int looks = 0; ; ) {
            mesh.step(connected -> calls.add(new Call(mesh.device, connected)));
            if (mesh.isSettled()) {
                return;
            }
            if (System.nanoTime() - lookedNanos > intervalNanos) {
                lookedNanos = System.nanoTime();
                checkRefusals(others);
                if (looks++ % LOOKS_PER_ROLL_CALL == 0) {
                    late = Words.ranks(mesh.late())
                            + mesh.remark(rank -> rank)
                            + others.remark()
                            + (venue.hidesStore() ? HIDDEN_STORE : "");
                }
            }
            venue.stillAwaiting(late);
        }
    }

    private void checkRefusals(Refusals others) throws InterruptedException, Refused {
        Optional<InetAddress> caller = venue.turnedAway();
        if (caller.isPresent()) {
            throw new Refused(refuse(
                    "a rank has called from another host, " + caller.get().getHostAddress() + NEEDS_TRUST));
        }
        Optional<String> error = others.find();
        if (error.isPresent()) {
            others.linger();
            throw new Refused(new Failure("rank " + venue.rank() + " gives up, because " + error.get()));
        }
    }

    private Connector start(AddressBook book, List<InetAddress> addresses) throws IOException {
        Mesh first = meshes.getFirst();
        Channel[] links = new Channel[venue.size()];
        Terms[] terms = new Terms[venue.size()];
        Arrays.fill(terms, greeting.terms());
        long identity =
                venue.rank() == 0 ? greeting.nonce() : first.card(0).address().hashCode();
        int[] hosts = hosts(first);
        Map<Integer, GlooChannel> toPyTorch = new HashMap<>();
        Audit audit = new Audit("rank " + venue.rank() + ": in the world");
        EventSelector watcher = new EventSelector();
        try {
            links[venue.rank()] = new FrameChannel(venue.rank(), LocalEndpoints.toSelf(watcher));
            for (Call call : calls) {
                int peer = call.connected.rank();
                Greeting theirs = call.connected.greeting();
                if (theirs != null && call.device == 0) {
                    links[peer] =
                            new FrameChannel(peer, new TcpEndpoint(call.connected.socket(), venue.size(), watcher));
                    terms[peer] = theirs.terms();
                    identity = peer == 0 ? theirs.nonce() : identity;
                }
            }
            for (int peer = 0; peer < links.length; peer++) {
                if (links[peer] == null) {
                    GlooChannel link = new GlooChannel(
                            watcher, meshes.size(), SocketOutput.bufferBytes(venue.size()), audit, peer);
                    toPyTorch.put(peer, link);
                    links[peer] = link;
                }
            }
            if (!toPyTorch.isEmpty()) {
                book.passBarrier(AddressBook.WORLD, venue.size(), environment);
            }
        } catch (IOException | RuntimeException | Error e) {
            Arrays.stream(links).filter(Objects::nonNull).forEach(Channel::close);
            watcher.close();
            throw e;
        }
        World world = World.start(venue.start(identity, links, terms, hosts, watcher), venue.settings());
        for (Call call : calls) {
            GlooChannel link = toPyTorch.get(call.connected.rank());
            if (link != null) {
                link.connect(new GlooChannel.Route(GlooChannel.WORLD, call.device), call.connected.socket());
            } else if (call.device > 0) {
                EventSelector.hangUp(call.connected.socket());
            }
        }
        return new Connector(venue, world, book, addresses, greeting, toPyTorch, environment).finish(meshes, audit);
    }

    /** Ranks of one host may publish different addresses of it. */
    private int[] hosts(Mesh mesh) {
        Map<InetAddress, Integer> numbers = new HashMap<>();
        int[] hosts = new int[venue.size()];
        for (int rank = 0; rank < hosts.length; rank++) {
            InetAddress address = mesh.card(rank).address().getAddress();
            if (!numbers.containsKey(address)) {
                numbers.put(address, mesh.card(rank).isOfThisHost() ? 0 : rank + 1);
            }
            hosts[rank] = numbers.getOrDefault(address, 0);
        }
        return hosts;
    }
}
