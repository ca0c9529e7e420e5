package io.rankwire.gloo.internal.meeting;

import io.rankwire.gloo.internal.meeting.Switchboard.Connected;
import io.rankwire.gloo.internal.meeting.Switchboard.Unreachable;
import io.rankwire.internal.bootstrap.Venue;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.EventSelector;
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
 * Connects a rank to the other members of one group, on one interface. It reads all their cards, and then calls some and is
 * called by the rest. A card may be left from an earlier world, so those of the members still missing are read again now and
 * then. Ranks are the group's. For one thread at a time.
 */
final class Mesh implements AutoCloseable {
    private static final Duration STEP = Duration.ofMillis(50);
    private static final Duration LONGEST_STEP = Duration.ofMillis(500);

    /** How long a card that nothing answers to may stay unchanged, if it cannot be an old one. */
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

    private final Venue venue;
    private final Switchboard switchboard;
    private final int group;
    private final int rank;
    private final int size;
    private final Map<Integer, Card> cards = new TreeMap<>();
    private final Map<Integer, Long> firstRefusalNanos = new TreeMap<>();

    /** What is wrong with the cards that count as absent, because they may be old ones. */
    private final Map<Integer, String> flaws = new TreeMap<>();

    private final BitSet calling = new BitSet();
    private @Nullable AddressBook book;
    private boolean followsAnotherWorld;
    private boolean mayMeetOldCards;
    private boolean answering;
    private Duration pause = STEP;

    /** Takes over the switchboard. */
    Mesh(Venue venue, Switchboard switchboard, int group, int device, int rank, int size) {
        this.venue = venue;
        this.switchboard = switchboard;
        this.group = group;
        this.device = device;
        this.rank = rank;
        this.size = size;
        IntStream.range(0, size).filter(member -> member != rank).forEach(missing::add);
    }

    /** Publishes this rank's card, and forgets those from another store. */
    void publish(AddressBook to) {
        String key = AddressBook.key(group, device, rank);
        followsAnotherWorld = to.holds(key);
        mayMeetOldCards = followsAnotherWorld || venue.isLaunchersStore();
        book = to;
        cards.keySet().removeAll(missing);
        firstRefusalNanos.clear();
        flaws.clear();
        to.publish(key, switchboard.card());
    }

    /** Returns whether the store may hold what an earlier world left. */
    boolean mayMeetOldCards() {
        return mayMeetOldCards;
    }

    /** Returns a member's card, once it has been read. */
    Card card(int member) {
        return member == rank ? switchboard.card() : Objects.requireNonNull(cards.get(member));
    }

    /** Returns whether all that is missing are members that connect only when they first need to. */
    boolean isSettled() {
        return missing.stream()
                .map(cards::get)
                .allMatch(card -> card != null && card.isLazy() && card.calls(switchboard.card()));
    }

    /** Returns the members to blame for a delay. */
    List<Integer> late() {
        List<Integer> silent = missing.stream()
                .filter(member -> !cards.containsKey(member))
                .filter(member -> book == null || !book.holds(AddressBook.key(group, device, member)))
                .toList();
        return silent.isEmpty() ? List.copyOf(missing) : silent;
    }

    /** Returns what to put after the late members' names, if a card has been passed over. */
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
     * @throws Failure if the store is lost while a card is missing
     */
    void step(Consumer<Connected> connected) throws Obstacle, InterruptedException {
        for (int member : missing) {
            if (!cards.containsKey(member) && !read(member)) {
                return;
            }
        }
        // A peer whose call is answered may leave at once, and take the store with it.
        if (!answering) {
            if (group == AddressBook.WORLD) {
                checkLoopback();
            }
            answering = true;
            switchboard.startAnswering();
        }
        for (int member : missing) {
            if (!calling.get(member) && switchboard.card().calls(card(member))) {
                calling.set(member);
                switchboard.call(member, card(member));
            }
        }
        awaitCalls(connected);
    }

    /** A host's own name often resolves to loopback, where the ranks of other hosts would call in vain. */
    private void checkLoopback() throws Obstacle {
        OptionalInt hidden = IntStream.range(0, size)
                .filter(member -> card(member).address().getAddress().isLoopbackAddress())
                .findFirst();
        for (int member = 0; hidden.isPresent() && member < size; member++) {
            if (!card(member).isOfThisHost()) {
                throw new Obstacle(
                        hidden.getAsInt(),
                        false,
                        "listens on loopback, but the job has several hosts: rank " + member + " is at "
                                + card(member).address().getAddress().getHostAddress()
                                + "; set GLOO_SOCKET_IFNAME on every rank to an interface that all can reach");
            }
        }
    }

    private void awaitCalls(Consumer<Connected> connected) throws Obstacle, InterruptedException {
        BitSet refused = new BitSet();
        for (var event = switchboard.next(pause); event != null; event = switchboard.next(pause)) {
            switch (event) {
                case Connected call
                when isExpected(call) -> {
                    missing.remove(call.rank());
                    connected.accept(call);
                }
                case Connected stranger -> EventSelector.hangUp(stranger.socket());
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

    /** A Java rank must have shown that it can read the store. */
    private boolean isExpected(Connected call) {
        return missing.contains(call.rank()) && (call.greeting() != null || !HostName.isJava(card(call.rank())));
    }

    private void onRefused(Unreachable failure) throws Obstacle {
        long nowNanos = System.nanoTime();
        long sinceNanos = firstRefusalNanos.computeIfAbsent(failure.rank(), _ -> nowNanos);
        if (!mayMeetOldCards && missing.contains(failure.rank()) && nowNanos - sinceNanos > REFUSAL_NANOS) {
            throw new Obstacle(
                    failure.rank(),
                    true,
                    "cannot be reached at " + failure.card().address() + " ("
                            + failure.cause().getMessage()
                            + "): it has died, or a firewall or GLOO_SOCKET_IFNAME needs a look");
        }
    }

    /** Without the store the cards at hand must do, unless they may be of the world whose end took the store. */
    private void readAgain() throws Obstacle, InterruptedException {
        try {
            for (int member : missing) {
                read(member);
            }
        } catch (Failure.Interrupted e) {
            throw e;
        } catch (Failure storeLost) {
            if (mayMeetOldCards) {
                throw storeLost;
            }
        }
    }

    private boolean read(int member) throws Obstacle, InterruptedException {
        try {
            Optional<Card> found = Objects.requireNonNull(book).find(AddressBook.key(group, device, member), STEP);
            if (found.isEmpty()) {
                return false;
            }
            check(member, found.get());
            flaws.remove(member);
            if (!found.get().equals(cards.put(member, found.get()))) {
                calling.clear(member);
                firstRefusalNanos.remove(member);
                pause = STEP;
            }
            return true;
        } catch (IllegalArgumentException e) {
            String flaw = "has published an address that this rank cannot use: " + e.getMessage();
            if (!mayMeetOldCards) {
                throw new Obstacle(member, false, flaw);
            }
            flaws.put(member, flaw);
            cards.remove(member);
            Thread.sleep(STEP);
            return false;
        }
    }

    private void check(int member, Card card) throws Obstacle {
        if (!venue.trustsNetwork() && !card.isOfThisHost()) {
            throw new Obstacle(
                    member,
                    false,
                    "is on another host, at " + card.address().getAddress().getHostAddress() + Gathering.NEEDS_TRUST);
        }
        if (HostName.isJava(card)) {
            HostName.checkJob(venue, card);
            checkSecret(member, card);
        }
        if (!card.isLazy() && card.ids().size() != size) {
            throw new IllegalArgumentException(
                    "it is for a group of " + card.ids().size() + " ranks, not " + size
                            + (group == AddressBook.WORLD
                                    ? "; give all ranks the same WORLD_SIZE"
                                    : "; call newGroup with the lists that PyTorch's ranks give new_group, in their order"));
        }
        if (!card.family().equals(switchboard.card().family())) {
            throw new IllegalArgumentException("it is " + card.family() + ", and this rank's is "
                    + switchboard.card().family() + "; set GLOO_SOCKET_IFNAME on every rank");
        }
    }

    /** A launcher's restart keeps the secret, so only another world of this rank can have left a card with another. */
    private void checkSecret(int member, Card card) throws Obstacle {
        if (!venue.hasToken()) {
            throw new Obstacle(member, false, "is a Java rank too, so both need a token, but " + venue.tokenAdvice());
        }
        if (HostName.sharesSecret(venue, card)) {
            return;
        }
        String how = "has another token, so it may be another job's. If it is not: " + venue.tokenAdvice();
        if (followsAnotherWorld) {
            throw new IllegalArgumentException("it " + how);
        }
        throw new Obstacle(member, false, how);
    }

    @Override
    public void close() {
        switchboard.close();
    }
}
