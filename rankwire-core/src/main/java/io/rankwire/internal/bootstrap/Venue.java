package io.rankwire.internal.bootstrap;

import io.rankwire.RankwireException;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.engine.Census;
import io.rankwire.internal.engine.Limits;
import io.rankwire.internal.engine.Terms;
import io.rankwire.internal.transport.Link;
import io.rankwire.internal.transport.Watcher;
import io.rankwire.store.Store;
import java.net.InetAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** What a backend with a start-up of its own needs: the settings, the store, the clock, and at the end a {@link World}. */
public final class Venue {
    /** Engines can share a link only if these are equal. */
    public static final int PROTOCOL_VERSION = Handshake.PROTOCOL_VERSION;

    private final Settings settings;
    private final InitMethod method;
    private final Patience patience;
    private final Resources resources = new Resources();
    private final int slot;

    public Venue(Settings settings) {
        this.settings = settings;
        this.method = settings.initMethod();
        this.patience = new Patience(rank(), method, limits().timeoutNanos());
        this.slot =
                settings.sharesStore() ? Slots.take(settings.backend() + " " + method + " " + rank(), resources) : 0;
    }

    public int rank() {
        return settings.rank();
    }

    public int size() {
        return settings.worldSize();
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
        return settings.restartCount();
    }

    public boolean hasToken() {
        return settings.token() != null;
    }

    /**
     * Hosts or reaches the store, which is closed when the world ends. Only a launcher's can have a token, as the
     * launcher knows whether all ranks could present one.
     */
    public Store openStore() {
        String token = isLaunchersStore() ? settings.token() : null;
        while (true) {
            try {
                Duration limit = method instanceof InitMethod.Tcp && !hostsStore()
                        ? patience.slice()
                        : Duration.ofNanos(limits().timeoutNanos());
                return resources.add(Directory.openStore(method, settings, token, hostsStore(), limit));
            } catch (WaitTimeoutException e) {
                patience.check("the store");
            } catch (WaitInterruptedException e) {
                throw e;
            } catch (RankwireException e) {
                throw new RankwireException(cannotStart() + e.getMessage(), e);
            }
        }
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
    public World start(long identity, Link[] links, Terms[] terms, int[] hosts, Watcher watcher) {
        int rank = rank();
        int localRank = settings.localRank().orElse((int) IntStream.range(0, rank)
                .filter(other -> hosts[other] == hosts[rank])
                .count());
        Census census = new Census(settings.ownsAllThreads());
        World world = new World(identity, rank, localRank, links, terms, limits(), census, watcher, resources);
        world.engine().placeOnHosts(hosts);
        return world.ownJvm();
    }
}
