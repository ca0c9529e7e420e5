package io.rankwire.gloo.internal.meeting;

import io.rankwire.internal.bootstrap.Venue;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.StoreClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The store, with PyTorch's keys. Groups are named by number: the world is 0, and each {@code new_group} takes the next.
 *
 * <p>The keys' common prefix depends on PyTorch's version and on how it was started. So a rank publishes under all that are
 * possible, and looks under all, until it has found a PyTorch rank under one. Thread-safe.
 */
final class AddressBook {
    static final int WORLD = 0;

    private final StoreClient store;
    private volatile List<String> prefixes;

    AddressBook(StoreClient store, Venue venue) {
        this.store = store;
        List<String> possible = new ArrayList<>();
        if (venue.slot() > 0) {
            // PyTorch has one world at a time, so this is a further one among Java ranks.
            possible.add("rankwire/gloo/" + venue.slot() + "/");
        } else {
            // As usual; given a store by the program; and under the torchrun of PyTorch 2.4.
            possible.addAll(List.of("default_pg/", ""));
            if (venue.isLaunchersStore()) {
                possible.add("/worker/attempt_" + venue.restartCount() + "/default_pg/");
            }
        }
        this.prefixes = List.copyOf(possible);
    }

    static String key(int group, int device, int rank) {
        return "0//" + (group == WORLD ? "" : group + "//") + "cpu//" + device + "/" + rank;
    }

    void publish(String key, Card card) {
        byte[] value = card.encode();
        store.multiSet(prefixes.stream().collect(Collectors.toMap(prefix -> prefix + key, _ -> value)));
    }

    boolean holds(String key) {
        return prefixes.stream().anyMatch(prefix -> store.check(List.of(prefix + key)));
    }

    /**
     * Returns a card, if it is published within about the limit.
     *
     * @throws IllegalArgumentException if the value is not a card
     * @throws Failure if the store is lost
     */
    Optional<Card> find(String key, Duration limit) {
        List<String> candidates = prefixes;
        for (String prefix : candidates) {
            Optional<byte[]> value = store.tryGet(prefix + key);
            if (value.isPresent()) {
                return Optional.of(read(prefix, value.get()));
            }
        }
        try {
            return Optional.of(read(candidates.getFirst(), store.get(candidates.getFirst() + key, limit)));
        } catch (Failure.Timeout e) {
            return Optional.empty();
        }
    }

    private Card read(String prefix, byte[] value) {
        Card card = Card.decode(value);
        if (!HostName.isJava(card)) {
            prefixes = List.of(prefix);
        }
        return card;
    }

    /** Counts this rank in at the barrier that PyTorch holds after making a group, if the environment has it hold one. */
    void passBarrier(int group, int worldSize, Map<String, String> environment) {
        if (environment.getOrDefault("TORCH_DIST_INIT_BARRIER", "").strip().equals("1")) {
            String key = prefixes.getFirst() + (group == WORLD ? "" : "0//") + "store_based_barrier_key:" + group;
            if (store.add(key, 1) == worldSize) {
                store.set(key + ":last_worker", "1");
            }
        }
    }

    /** Returns whether a rank 0 on the default backend has published its address here. */
    boolean hasDefaultBackendsLeader() {
        return store.tryGet("rankwire/0/rank0")
                .filter(entry -> entry.length > 0)
                .isPresent();
    }

    void close() {
        store.close();
    }
}
