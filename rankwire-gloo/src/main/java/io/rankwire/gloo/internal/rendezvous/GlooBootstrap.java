package io.rankwire.gloo.internal.rendezvous;

import io.rankwire.gloo.internal.rendezvous.GroupSockets.Connected;
import io.rankwire.gloo.internal.wire.Audit;
import io.rankwire.gloo.internal.wire.GlooChannel;
import io.rankwire.internal.bootstrap.InspectionPort;
import io.rankwire.internal.bootstrap.Membership;
import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.FrameChannel;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.runtime.World;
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
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank's way into a world: reaches the store, connects to every other rank, makes the channels and starts the engine. */
public final class GlooBootstrap {
    /** Begins the host name of a rank that speaks Rankwire's own protocol to its like. */
    public static final String JAVA_RANK = JavaHandshake.THIS_VERSION;

    /** Ends a reason that shows the job to reach beyond loopback. */
    static final String NEEDS_TRUST = ", but Gloo's protocol has neither authentication nor encryption, so it stays on"
            + " loopback. If you trust everybody on the network, set RANKWIRE_TRUSTED_NETWORK=true on every Java rank";

    private static final String HIDDEN_STORE = " (on this host; ranks on others need RANKWIRE_TRUSTED_NETWORK=true)";
    private static final String INTERFACES = "GLOO_SOCKET_IFNAME";
    private static final Duration LOOK_FOR_STORE = Duration.ofSeconds(3);

    /** Finding out who is late takes a request for each missing rank, so it is done less often. */
    private static final int LOOKS_PER_REPORT = 4;

    /** Carries the start-up's error past the code that deals with a lost store. */
    private static final class Refused extends Exception {
        private static final long serialVersionUID = 1L;

        final Failure error;

        Refused(Failure error) {
            this.error = error;
        }
    }

    private record Call(int device, Connected connected) {}

    private final Startup startup;
    private final StoreOpener opener;
    private final JavaHandshake handshake;
    private final List<Mesh> meshes = new ArrayList<>();

    /** Connections that belong to no channel yet. */
    private final List<Call> calls;

    /** Set while the store is open. */
    private @Nullable Refusals refusals;

    private GlooBootstrap(Startup startup, JavaHandshake handshake, List<Call> calls) {
        this.startup = startup;
        this.handshake = handshake;
        this.calls = calls;
        this.opener = new StoreOpener(startup, handshake.token());
    }

    /**
     * Returns once the world has started.
     *
     * @param hostNamePrefix begins the host name that this rank publishes, by which the others tell what it is
     */
    public static Connector join(Settings settings, String hostNamePrefix) {
        Startup startup = Startup.begin(settings, "gloo", Long.MAX_VALUE);
        List<Call> calls = new ArrayList<>();
        return startup.run(
                () -> new GlooBootstrap(startup, new JavaHandshake(startup, hostNamePrefix), calls).run(),
                _ -> calls.forEach(call -> call.connected.connection().close()));
    }

    private Connector run() throws IOException, InterruptedException {
        List<InetAddress> chosen = chosenAddresses();
        JobStore store = openStore();
        List<InetAddress> addresses = chosen.isEmpty() ? List.of(addressTowards(store)) : chosen;
        for (InetAddress address : addresses) {
            meshes.add(startup.resources()
                    .add(new Mesh(
                            startup,
                            handshake,
                            address,
                            AddressExchange.WORLD,
                            meshes.size(),
                            startup.rank(),
                            startup.size())));
        }
        AddressExchange exchange = new AddressExchange(store, startup);
        try {
            while (!connect(exchange)) {
                exchange.close();
                exchange = new AddressExchange(openStore(), startup);
            }
        } catch (Mesh.Obstacle e) {
            throw e.lost
                    ? startup.lost(e.rank, String.valueOf(e.getMessage()))
                    : refuse("rank " + e.rank + " " + e.getMessage());
        } catch (Refused e) {
            throw e.error;
        }
        return start(exchange, addresses);
    }

    /** Returns the addresses of the interfaces that PyTorch's variable names, or else of the one that the settings name. */
    private List<InetAddress> chosenAddresses() throws IOException, InterruptedException {
        List<InetAddress> chosen = new ArrayList<>();
        String names = Objects.requireNonNullElse(startup.settings().variables().text(INTERFACES), "");
        for (String name : names.split(",", -1)) {
            if (!name.isBlank()) {
                chosen.add(Addresses.ofInterface(name.strip(), INTERFACES));
            }
        }
        String source = chosen.isEmpty() ? Setting.NETWORK_INTERFACE.variable() : INTERFACES;
        if (chosen.isEmpty()) {
            startup.chosenAddress().ifPresent(chosen::add);
        }
        for (InetAddress address : chosen) {
            if (!startup.settings().trustedNetwork() && !address.isLoopbackAddress()) {
                throw refuse(source + " has it listen on " + address.getHostAddress() + NEEDS_TRUST
                        + ". On one host, name the loopback interface or none");
            }
        }
        return chosen;
    }

    /** A host's name may resolve only once that host has started, so it is looked at after each try too. */
    private JobStore openStore() throws IOException, InterruptedException {
        refusals = null;
        checkStoreHost();
        while (true) {
            Optional<JobStore> store = opener.tryOpen(startup.deadline().slice());
            refusals = store.map(open -> new Refusals(open, startup)).orElse(null);
            checkStoreHost();
            if (store.isPresent()) {
                return store.get();
            }
            startup.deadline().check("the store");
        }
    }

    private void checkStoreHost() throws InterruptedException {
        InetAddress host =
                startup.settings().trustedNetwork() ? null : opener.storeHost().orElse(null);
        if (host != null && !Addresses.isOfThisHost(host)) {
            throw refuse("the store is on another host, at " + host.getHostAddress() + NEEDS_TRUST);
        }
    }

    /** Tells the other Java ranks why this one will not start, if the store is there in a moment, and returns the error. */
    private Failure refuse(String reason) throws InterruptedException {
        Failure refusal = startup.cannotStart(reason);
        try {
            if (refusals == null) {
                refusals = opener.tryOpen(LOOK_FOR_STORE)
                        .map(store -> new Refusals(store, startup))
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
    private InetAddress addressTowards(JobStore store) {
        return startup.settings().trustedNetwork() && !store.localAddress().isLoopbackAddress()
                ? store.localAddress()
                : InetAddress.ofLiteral("127.0.0.1");
    }

    /** Returns false if the store ended before rank 0 was reached, since it may have been the last job's. */
    private boolean connect(AddressExchange exchange) throws Mesh.Obstacle, InterruptedException, Refused {
        Refusals others = Objects.requireNonNull(refusals);
        try {
            // Once this rank's address is out, another may refuse because of it. That refusal must not pass for an old
            // one.
            String present = others.read();
            meshes.forEach(mesh -> mesh.publish(exchange));
            if (meshes.getFirst().mayMeetOldAddresses() || !startup.hasRankZerosStore()) {
                others.passOver(present);
            }
            if (startup.rank() > 0 && !startup.hasLaunchersStore() && exchange.hasDefaultBackendsLeader()) {
                // It is no error yet: that rank may be about to close one world and open this one.
                Warnings.log(
                        "rank " + startup.rank() + " has the backend gloo, but rank 0 has another; give all Java ranks"
                                + " the same RANKWIRE_BACKEND");
            }
            for (Mesh mesh : meshes) {
                settle(mesh, others);
            }
            return true;
        } catch (Failure.Interrupted | Failure.Timeout e) {
            throw e;
        } catch (Failure storeLost) {
            if (startup.hasRankZerosStore() && meshes.getFirst().missing.contains(0)) {
                return false;
            }
            throw startup.cannotStart(storeLost.getMessage(), storeLost);
        }
    }

    private void settle(Mesh mesh, Refusals others) throws Mesh.Obstacle, InterruptedException, Refused {
        long intervalNanos =
                Math.min(Refusals.INTERVAL.toNanos(), startup.limits().timeoutNanos() / 4);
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
                if (looks++ % LOOKS_PER_REPORT == 0) {
                    late = Words.ranks(mesh.late())
                            + mesh.remark(rank -> rank)
                            + others.remark()
                            + (opener.hidesStore() ? HIDDEN_STORE : "");
                }
            }
            startup.deadline().check(late);
        }
    }

    private void checkRefusals(Refusals others) throws InterruptedException, Refused {
        Optional<InetAddress> caller = opener.turnedAway();
        if (caller.isPresent()) {
            throw new Refused(refuse(
                    "a rank has called from another host, " + caller.get().getHostAddress() + NEEDS_TRUST));
        }
        Optional<String> error = others.find();
        if (error.isPresent()) {
            others.linger();
            throw new Refused(new Failure("rank " + startup.rank() + " gives up, because " + error.get()));
        }
    }

    private Connector start(AddressExchange exchange, List<InetAddress> addresses) throws IOException {
        Mesh first = meshes.getFirst();
        Channel[] channels = new Channel[startup.size()];
        Terms[] terms = new Terms[startup.size()];
        Arrays.fill(terms, handshake.own.terms());
        long identity = startup.rank() == 0
                ? handshake.own.identity()
                : first.published(0).address().hashCode();
        List<Integer> hosts = hosts(first);
        Map<Integer, GlooChannel> toPyTorch = new HashMap<>();
        Audit audit = new Audit("rank " + startup.rank() + ": in the world");
        EventSelector selector = new EventSelector();
        try {
            channels[startup.rank()] = new FrameChannel(startup.rank(), LocalEndpoints.toSelf(selector));
            for (Call call : calls) {
                int peer = call.connected.rank();
                JavaHandshake.Hello theirs = call.connected.hello();
                if (theirs != null && call.device == 0) {
                    channels[peer] = new FrameChannel(
                            peer, new TcpEndpoint(call.connected.connection().socket(), startup.size(), selector));
                    terms[peer] = theirs.terms();
                    identity = peer == 0 ? theirs.identity() : identity;
                }
            }
            for (int peer = 0; peer < channels.length; peer++) {
                if (channels[peer] == null) {
                    GlooChannel channel = new GlooChannel(
                            selector, meshes.size(), SocketOutput.bufferBytes(startup.size()), audit, peer);
                    toPyTorch.put(peer, channel);
                    channels[peer] = channel;
                }
            }
            if (!toPyTorch.isEmpty()) {
                exchange.passBarrier(AddressExchange.WORLD);
            }
        } catch (IOException | RuntimeException | Error e) {
            Arrays.stream(channels).filter(Objects::nonNull).forEach(Channel::close);
            selector.close();
            throw e;
        }
        World world = World.start(
                new Membership(
                        identity,
                        startup.rank(),
                        startup.localRank(hosts),
                        List.of(channels),
                        List.of(terms),
                        hosts,
                        selector,
                        startup.resources(),
                        _ -> {}),
                startup.settings());
        JobToken token = handshake.token();
        if (token != null) {
            InspectionPort.open(startup, token, identity, world);
        }
        for (Call call : calls) {
            GlooChannel channel = toPyTorch.get(call.connected.rank());
            if (channel != null) {
                channel.connect(
                        new GlooChannel.Route(GlooChannel.WORLD, call.device),
                        call.connected.connection().socket());
            } else if (call.device > 0) {
                call.connected.connection().close();
            }
        }
        return new Connector(startup, world, exchange, addresses, handshake, toPyTorch).finish(meshes, audit);
    }

    /** Ranks of one host may publish different addresses of it. */
    private List<Integer> hosts(Mesh mesh) {
        Map<InetAddress, Integer> numbers = new HashMap<>();
        return IntStream.range(0, startup.size())
                .mapToObj(rank -> numbers.computeIfAbsent(
                        mesh.published(rank).address().getAddress(),
                        address -> Addresses.isOfThisHost(address) ? 0 : rank + 1))
                .toList();
    }
}
