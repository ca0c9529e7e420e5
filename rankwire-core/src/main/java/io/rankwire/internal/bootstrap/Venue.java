package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Token;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.store.StoreClient;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What a backend with a start-up of its own needs: the settings, the store, the clock, and at the end a {@link Membership}. */
public final class Venue {
    /** Engines can share a link only if these are equal. */
    public static final int PROTOCOL_VERSION = Handshake.PROTOCOL_VERSION;

    private static final int PUBLISHED_PROOF_BYTES = 4;

    private final Settings settings;
    private final Launch launch;
    private final InitMethod method;
    private final StartupDeadline patience;
    private final Resources resources = new Resources();
    private final int slot;

    /** Only Java ranks check each other's tokens, so a rank that cannot get one may still join PyTorch's. */
    private @Nullable JobToken token;

    private String tokenProblem = "";
    private @Nullable LocalRelay relay;

    public Venue(Settings settings) {
        this.settings = settings;
        this.launch = new Launch(settings);
        this.method = launch.initMethod();
        this.patience = new StartupDeadline(rank(), method, limits().timeoutNanos());
        try {
            this.token = launch.token();
        } catch (Failure e) {
            this.tokenProblem =
                    String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage());
        }
        this.slot = launch.sharesStore() ? Slots.take(settings.backend() + " " + method + " " + rank(), resources) : 0;
    }

    public int rank() {
        return launch.rank();
    }

    public int size() {
        return launch.worldSize();
    }

    public Limits limits() {
        return settings.limits();
    }

    /** Returns how many worlds of this backend the process had open in the job's store before this one. */
    public int slot() {
        return slot;
    }

    /** Returns whether the store outlives worlds, and so may hold the entries of earlier ones. */
    public boolean isLaunchersStore() {
        return method instanceof InitMethod.Tcp tcp && tcp.hostedByLauncher();
    }

    public boolean hostsStore() {
        return rank() == 0 && method instanceof InitMethod.Tcp && !isLaunchersStore();
    }

    /** Returns whether another store can take the place of one that is lost. */
    public boolean mayReopenStore() {
        return rank() > 0 && method instanceof InitMethod.Tcp && !isLaunchersStore();
    }

    /** Returns how often the launcher has restarted the job. */
    public int restartCount() {
        return launch.restartCount();
    }

    /** Returns text that names the launcher's job, or is empty. */
    public String job() {
        return launch.job();
    }

    public boolean hasToken() {
        return token != null;
    }

    /**
     * Returns text that is equal for ranks with the same token, and empty without one. It is published, so it is too short
     * to test guesses well.
     */
    public String proveToken(long nonce) {
        if (token == null) {
            return "";
        }
        byte[] challenge = ByteBuffer.allocate(Long.BYTES).putLong(nonce).array();
        byte[] proof = new Token(token.secret()).prove("card", challenge, new byte[0]);
        return HexFormat.of().formatHex(proof, 0, PUBLISHED_PROOF_BYTES);
    }

    /** Returns how to give all ranks one token, and why this rank has none if so. */
    public String tokenAdvice() {
        return token == null ? tokenProblem : token.advice();
    }

    public boolean trustsNetwork() {
        return settings.trustedNetwork();
    }

    public static boolean isOfThisHost(InetAddress address) throws SocketException {
        return address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null;
    }

    /** Returns the address of a TCP store's host, if its name resolves by now. One of this host's comes first. */
    public Optional<InetAddress> storeHost() throws SocketException {
        if (!(method instanceof InitMethod.Tcp tcp)) {
            return Optional.empty();
        }
        try {
            InetAddress[] all = InetAddress.getAllByName(tcp.host());
            InetAddress best = all[0];
            for (InetAddress address : all) {
                if (address.isLoopbackAddress() || address.isAnyLocalAddress()) {
                    return Optional.of(address.isLoopbackAddress() ? address : InetAddress.getLoopbackAddress());
                }
                best = isOfThisHost(best) ? best : address;
            }
            return Optional.of(best);
        } catch (UnknownHostException e) {
            return Optional.empty();
        }
    }

    /** Returns another host whose rank has called the store that this rank hosts for its own host alone. */
    public Optional<InetAddress> turnedAway() {
        return relay == null ? Optional.empty() : relay.turnedAway();
    }

    /** Returns whether this rank hosts the store for its own host alone, at an address that others might be given too. */
    public boolean hidesStore() {
        return hostsStore()
                && !trustsNetwork()
                && method instanceof InitMethod.Tcp tcp
                && !Addresses.isLoopback(tcp.host());
    }

    /** Hosts the store, or tries to reach it until the next reminder is due. It is closed when the world ends. */
    public Optional<StoreClient> tryOpenStore() throws IOException {
        return tryOpenStore(patience.slice());
    }

    /** Only a launcher's store can have a token, as the launcher knows whether all ranks could present one. */
    public Optional<StoreClient> tryOpenStore(Duration limitToReach) throws IOException {
        String secret = isLaunchersStore() && token != null ? token.secret() : null;
        Duration limit = method instanceof InitMethod.Tcp && !hostsStore()
                ? limitToReach
                : Duration.ofNanos(limits().timeoutNanos());
        try {
            return Optional.of(
                    hostsStore() && !trustsNetwork()
                            ? hostForThisHost((InitMethod.Tcp) method, limit)
                            : resources.add(Directory.openStore(method, settings, secret, hostsStore(), limit)));
        } catch (Failure.Timeout e) {
            return Optional.empty();
        } catch (Failure.Interrupted e) {
            throw e;
        } catch (Failure e) {
            throw new Failure(cannotStart() + (token == null ? e.getMessage() : token.explain(e)), e);
        }
    }

    private StoreClient hostForThisHost(InitMethod.Tcp at, Duration limit) throws IOException {
        InetAddress named = storeHost().orElse(InetAddress.getLoopbackAddress());
        InetAddress loopback = named.isLoopbackAddress() ? named : InetAddress.getLoopbackAddress();
        var onLoopback = new InitMethod.Tcp(loopback.getHostAddress(), at.port(), false);
        StoreClient store = resources.add(Directory.openStore(onLoopback, settings, null, true, limit));
        if (!named.isLoopbackAddress() && isOfThisHost(named)) {
            relay = resources.add(new LocalRelay(named, new InetSocketAddress(loopback, at.port()), size()));
        }
        return store;
    }

    /** Returns the addresses of the named interfaces, or else of the one that the settings name, if they do. */
    public List<InetAddress> addressesOf(List<String> interfaces, String source) throws SocketException {
        String own = settings.networkInterface();
        if (interfaces.isEmpty()) {
            return own == null ? List.of() : List.of(Addresses.ofInterface(own, "the network interface"));
        }
        List<InetAddress> addresses = new ArrayList<>();
        for (String name : interfaces) {
            addresses.add(Addresses.ofInterface(name, source));
        }
        return addresses;
    }

    /** Notes what the rank is still waiting for: reminds the user now and then, and throws at the timeout. */
    public void stillAwaiting(String missing) {
        patience.check(missing);
    }

    /** Returns the start of an error's message. */
    public String cannotStart() {
        return "rank " + rank() + " cannot start at " + method + ": ";
    }

    /** Has something closed when the world ends, or at {@link #abandon}. */
    public <T extends AutoCloseable> T keep(T resource) {
        return resources.add(resource);
    }

    public void abandon() {
        resources.close();
    }

    /**
     * Starts the engine, which takes over the links and the watcher.
     *
     * @param identity the same on all ranks of this world, and different between worlds
     * @param hosts for each rank, a number that is equal for ranks on one host
     */
    public Settings settings() {
        return settings;
    }

    public Membership start(long identity, Channel[] links, Terms[] terms, int[] hosts, EventSelector watcher) {
        int rank = rank();
        int localRank = launch.localRank().orElse((int) IntStream.range(0, rank)
                .filter(other -> hosts[other] == hosts[rank])
                .count());
        return new Membership(
                identity,
                rank,
                localRank,
                List.of(links),
                List.of(terms),
                IntStream.of(hosts).boxed().toList(),
                watcher,
                resources,
                _ -> {});
    }
}
