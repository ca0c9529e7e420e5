package io.rankwire.gloo.internal.rendezvous;

import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Listener;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.wire.Protocol;
import io.rankwire.internal.store.wire.StoreAddress;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Opens the job's store in a way that PyTorch's ranks can share. They know no token, so unless the network is trusted, a
 * store that this rank hosts is for its own host alone.
 */
final class StoreOpener {
    private final Startup startup;
    private final @Nullable JobToken token;
    private volatile @Nullable InetAddress turnedAway;

    /** Only a launcher's store can have the token, as the launcher knows whether all ranks could present one. */
    StoreOpener(Startup startup, @Nullable JobToken token) {
        this.startup = startup;
        this.token = startup.hasLaunchersStore() ? token : null;
    }

    /** Hosts the store, or tries to reach it within the limit. It is closed when the world ends. */
    Optional<JobStore> tryOpen(Duration limit) throws IOException {
        Duration timeout = Duration.ofNanos(startup.limits().timeoutNanos());
        if (startup.hostsStore()) {
            return Optional.of(host((InitMethod.Tcp) startup.method(), timeout));
        }
        try {
            return Optional.of(startup.resources().add(JobStore.open(startup, token, limit, timeout)));
        } catch (Failure.Timeout e) {
            return Optional.empty();
        }
    }

    private JobStore host(InitMethod.Tcp at, Duration timeout) throws IOException {
        if (startup.settings().trustedNetwork()) {
            return startup.resources().add(JobStore.host(startup, at, null, timeout));
        }
        InetAddress named = storeHost().orElse(InetAddress.getLoopbackAddress());
        InetAddress loopback = named.isLoopbackAddress() ? named : InetAddress.getLoopbackAddress();
        var onLoopback = new InitMethod.Tcp(loopback.getHostAddress(), at.port(), false);
        JobStore store = startup.resources().add(JobStore.host(startup, onLoopback, null, timeout));
        // That is where PyTorch's ranks call if MASTER_ADDR is the host's name.
        if (!named.isLoopbackAddress() && Addresses.isOfThisHost(named)) {
            startup.resources()
                    .add(new Listener(new InetSocketAddress(named, at.port()), startup.size()))
                    .start("rankwire-store-listener", caller -> serveThisHost(caller, store));
        }
        return store;
    }

    private boolean serveThisHost(Connection caller, JobStore store) throws IOException {
        if (Addresses.isOfThisHost(caller.peerAddress())) {
            return store.server().serve(caller);
        }
        if (Protocol.isOpenedBy(caller)) {
            turnedAway = caller.peerAddress();
        }
        return false;
    }

    /** Returns another host from which a store's client has called in vain, if one has. */
    Optional<InetAddress> turnedAway() {
        return Optional.ofNullable(turnedAway);
    }

    /** Returns whether this rank hosts the store for its own host alone, at an address that others might be given too. */
    boolean hidesStore() {
        return startup.hostsStore()
                && !startup.settings().trustedNetwork()
                && startup.method() instanceof InitMethod.Tcp tcp
                && !Addresses.isLoopback(tcp.host());
    }

    /** Returns the address of a TCP store's host, if its name resolves by now. One of this host's comes first. */
    Optional<InetAddress> storeHost() {
        if (!(startup.method() instanceof InitMethod.Tcp tcp)) {
            return Optional.empty();
        }
        try {
            return Stream.of(new StoreAddress(tcp.host(), tcp.port()).resolve())
                    .min(Comparator.comparing((InetAddress address) -> !address.isLoopbackAddress())
                            .thenComparing(address -> !Addresses.isOfThisHost(address)));
        } catch (UnknownHostException e) {
            return Optional.empty();
        }
    }
}
