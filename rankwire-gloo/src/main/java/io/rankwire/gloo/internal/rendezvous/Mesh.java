package io.rankwire.gloo.internal.rendezvous;

import io.rankwire.gloo.internal.rendezvous.GroupSockets.Connected;
import io.rankwire.gloo.internal.rendezvous.GroupSockets.Unreachable;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Connects a rank to the other members of one group, on one interface. It reads all their addresses, and then calls some and is
 * called by the rest. An address may be left from an earlier world, so those of the members still missing are read again now and
 * then. Ranks are the group's. For one thread at a time.
 */
final class Mesh implements AutoCloseable {
    private static final Duration STEP = Duration.ofMillis(50);
    private static final Duration LONGEST_STEP = Duration.ofMillis(500);

    /** How long an address that nothing answers to may stay unchanged, if it cannot be an old one. */
    private static final long REFUSAL_NANOS = 3_000_000_000L;

    /** A member that cannot be connected. The message ends a sentence that starts with its name. */
    static final class Obstacle extends Exception {
        private static final long serialVersionUID = 1L;

        final int rank;
        final boolean lost;

        Obstacle(int rank, boolean lost, String how) {
            super(how);
            this.rank = rank;
            this.lost = lost;
        }
    }

    /** The members that are wanted and not connected. The user may remove some. */
    final NavigableSet<Integer> missing = new TreeSet<>();

    final int device;

    private final Startup startup;
    private final JavaHandshake handshake;
    private final GroupSockets sockets;
    private final int group;
    private final int rank;
    private final int size;
    private final Map<Integer, GlooAddress> addresses = new TreeMap<>();
    private final Map<Integer, Long> firstRefusalNanos = new TreeMap<>();

    /** What is wrong with the addresses that count as absent, because they may be old ones. */
    private final Map<Integer, String> flaws = new TreeMap<>();

    private final BitSet calling = new BitSet();
    private @Nullable AddressExchange exchange;

    private boolean mayMeetOldAddresses;
    private boolean answering;
    private Duration pause = STEP;

    /** Listens on the address of the device. */
    Mesh(Startup startup, JavaHandshake handshake, InetAddress address, int group, int device, int rank, int size)
            throws IOException {
        this.startup = startup;
        this.handshake = handshake;
        this.sockets = new GroupSockets(address, handshake, rank, size);
        this.group = group;
        this.device = device;
        this.rank = rank;
        this.size = size;
        IntStream.range(0, size).filter(member -> member != rank).forEach(missing::add);
    }

    /** Publishes this rank's address, and forgets those from another store. */
    void publish(AddressExchange to) {
        String key = AddressExchange.key(group, device, rank);
        mayMeetOldAddresses = to.holds(key) || startup.hasLaunchersStore();
        exchange = to;
        addresses.keySet().removeAll(missing);
        firstRefusalNanos.clear();
        flaws.clear();
        to.publish(key, sockets.own);
    }

    /** Returns whether the store may hold what an earlier world left. */
    boolean mayMeetOldAddresses() {
        return mayMeetOldAddresses;
    }

    /** Returns a member's address, once it has been read. */
    GlooAddress published(int member) {
        return member == rank ? sockets.own : Objects.requireNonNull(addresses.get(member));
    }

    /** Returns whether all that is missing are members that connect only when they first need to. */
    boolean isSettled() {
        return missing.stream()
                .map(addresses::get)
                .allMatch(published -> published != null && published.isLazy() && published.calls(sockets.own));
    }

    /** Returns the members to blame for a delay. */
    List<Integer> late() {
        List<Integer> silent = missing.stream()
                .filter(member -> !addresses.containsKey(member))
                .filter(member -> exchange == null || !exchange.holds(AddressExchange.key(group, device, member)))
                .toList();
        return silent.isEmpty() ? List.copyOf(missing) : silent;
    }

    /** Returns what to put after the late members' names, if an address has been passed over. */
    String remark(IntUnaryOperator worldRank) {
        return flaws.entrySet().stream()
                .filter(flaw -> missing.contains(flaw.getKey()))
                .findFirst()
                .map(flaw -> " (unless it is from an earlier attempt, rank " + worldRank.applyAsInt(flaw.getKey()) + " "
                        + flaw.getValue() + ")")
                .orElse("");
    }

    /**
     * Does what can be done within a moment.
     *
     * @throws Failure if the store is lost while an address is missing
     */
    void step(Consumer<Connected> connected) throws Obstacle, InterruptedException {
        for (int member : missing) {
            if (!addresses.containsKey(member) && !read(member)) {
                return;
            }
        }
        // A peer whose call is answered may leave at once, and take the store with it.
        if (!answering) {
            if (group == AddressExchange.WORLD) {
                checkLoopback();
            }
            answering = true;
            sockets.startAnswering();
        }
        for (int member : missing) {
            if (!calling.get(member) && sockets.own.calls(published(member))) {
                calling.set(member);
                sockets.call(member, published(member));
            }
        }
        awaitCalls(connected);
    }

    /** A host's own name often resolves to loopback, where the ranks of other hosts would call in vain. */
    private void checkLoopback() throws Obstacle {
        OptionalInt hidden = IntStream.range(0, size)
                .filter(member -> published(member).address().getAddress().isLoopbackAddress())
                .findFirst();
        for (int member = 0; hidden.isPresent() && member < size; member++) {
            if (!published(member).isOfThisHost()) {
                throw new Obstacle(
                        hidden.getAsInt(),
                        false,
                        "listens on loopback, but the job has several hosts: rank " + member + " is at "
                                + published(member).address().getAddress().getHostAddress()
                                + "; set GLOO_SOCKET_IFNAME on every rank to an interface that all can reach");
            }
        }
    }

    private void awaitCalls(Consumer<Connected> connected) throws Obstacle, InterruptedException {
        BitSet refused = new BitSet();
        for (var event = sockets.next(pause); event != null; event = sockets.next(pause)) {
            switch (event) {
                case Connected call
                when isExpected(call) -> {
                    missing.remove(call.rank());
                    connected.accept(call);
                }
                case Connected stranger -> stranger.connection().close();
                case GroupSockets.AnotherToken(int member) ->
                    throw new Obstacle(
                            member,
                            false,
                            "has another token, so it may be another job's. If it is not: " + handshake.tokenAdvice());
                case Unreachable failure -> {
                    refused.set(failure.rank());
                    onRefused(failure);
                }
            }
            if (missing.isEmpty()) {
                return;
            }
        }
        calling.andNot(refused);
        pause = pause.compareTo(LONGEST_STEP) < 0 ? pause.plus(STEP) : pause;
        readAgain();
    }

    /** A Java rank must have proved the token. */
    private boolean isExpected(Connected call) {
        return missing.contains(call.rank()) && (call.hello() != null || !JavaHandshake.isJava(published(call.rank())));
    }

    private void onRefused(Unreachable failure) throws Obstacle {
        long nowNanos = RunningClock.nanoTime();
        long sinceNanos = firstRefusalNanos.computeIfAbsent(failure.rank(), _ -> nowNanos);
        if (!mayMeetOldAddresses && missing.contains(failure.rank()) && nowNanos - sinceNanos > REFUSAL_NANOS) {
            throw new Obstacle(
                    failure.rank(),
                    true,
                    "cannot be reached at " + failure.published().address() + " ("
                            + failure.cause().getMessage()
                            + "): it has died, or a firewall or GLOO_SOCKET_IFNAME needs a look");
        }
    }

    /** Without the store the addresses at hand must do, unless they may be of the world whose end took the store. */
    private void readAgain() throws Obstacle, InterruptedException {
        try {
            for (int member : missing) {
                read(member);
            }
        } catch (Failure.Interrupted e) {
            throw e;
        } catch (Failure storeLost) {
            if (mayMeetOldAddresses) {
                throw storeLost;
            }
        }
    }

    private boolean read(int member) throws Obstacle, InterruptedException {
        try {
            Optional<GlooAddress> found =
                    Objects.requireNonNull(exchange).find(AddressExchange.key(group, device, member), STEP);
            if (found.isEmpty()) {
                return false;
            }
            check(member, found.get());
            flaws.remove(member);
            if (!found.get().equals(addresses.put(member, found.get()))) {
                calling.clear(member);
                firstRefusalNanos.remove(member);
                pause = STEP;
            }
            return true;
        } catch (IllegalArgumentException e) {
            String flaw = "has published an address that this rank cannot use: " + e.getMessage();
            if (!mayMeetOldAddresses) {
                throw new Obstacle(member, false, flaw);
            }
            flaws.put(member, flaw);
            addresses.remove(member);
            Thread.sleep(STEP);
            return false;
        }
    }

    private void check(int member, GlooAddress published) throws Obstacle {
        if (!startup.settings().trustedNetwork() && !published.isOfThisHost()) {
            throw new Obstacle(
                    member,
                    false,
                    "is on another host, at " + published.address().getAddress().getHostAddress()
                            + GlooBootstrap.NEEDS_TRUST);
        }
        if (JavaHandshake.isJava(published)) {
            handshake.checkJob(published);
            if (handshake.token() == null) {
                throw new Obstacle(
                        member, false, "is a Java rank too, so both need a token, but " + handshake.tokenAdvice());
            }
        }
        if (!published.isLazy() && published.ids().size() != size) {
            throw new IllegalArgumentException(
                    "it is for a group of " + published.ids().size() + " ranks, not " + size
                            + (group == AddressExchange.WORLD
                                    ? "; give all ranks the same WORLD_SIZE"
                                    : "; call newGroup with the lists that PyTorch's ranks give new_group, in their order"));
        }
        if (!published.family().equals(sockets.own.family())) {
            throw new IllegalArgumentException("it is " + published.family() + ", and this rank's is "
                    + sockets.own.family() + "; set GLOO_SOCKET_IFNAME on every rank");
        }
    }

    @Override
    public void close() {
        sockets.close();
    }
}
