package io.rankwire.gloo.internal.rendezvous;

import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.error.Failure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The store, with PyTorch's keys. Groups are named by number: the world is 0, and each {@code new_group} takes the next.
 *
 * <p>The keys' common prefix depends on PyTorch's version and on how it was started. So a rank publishes under all that are
 * possible, and looks under all, until it has found a PyTorch rank under one. Thread-safe.
 */
final class AddressExchange {
    static final int WORLD = 0;

    private final JobStore store;
    private final Startup startup;
    private volatile List<String> prefixes;

    AddressExchange(JobStore store, Startup startup) {
        this.store = store;
        this.startup = startup;
        List<String> possible = new ArrayList<>();
        if (startup.slot() > 0) {
            // PyTorch has one world at a time, so this is a further one among Java ranks.
            possible.add("rankwire/gloo/" + startup.slot() + "/");
        } else {
            // As usual; given a store by the program; and under the torchrun of PyTorch 2.4.
            possible.addAll(List.of("default_pg/", ""));
            if (startup.hasLaunchersStore()) {
                possible.add("/worker/attempt_" + startup.launch().restartCount() + "/default_pg/");
            }
        }
        this.prefixes = List.copyOf(possible);
    }

    static String key(int group, int device, int rank) {
        return "0//" + (group == WORLD ? "" : group + "//") + "cpu//" + device + "/" + rank;
    }

    void publish(String key, GlooAddress published) {
        store.set(prefixes.stream().map(prefix -> prefix + key).toList(), published.encode());
    }

    boolean holds(String key) {
        return prefixes.stream().anyMatch(prefix -> store.holds(prefix + key));
    }

    /**
     * Returns an address, if it is published within about the limit.
     *
     * @throws IllegalArgumentException if the value is not an address
     * @throws Failure if the store is lost
     */
    Optional<GlooAddress> find(String key, Duration limit) {
        List<String> candidates = prefixes;
        for (String prefix : candidates) {
            Optional<byte[]> value = store.tryGet(prefix + key);
            if (value.isPresent()) {
                return Optional.of(read(prefix, value.get()));
            }
        }
        return store.await(candidates.getFirst() + key, limit).map(value -> read(candidates.getFirst(), value));
    }

    private GlooAddress read(String prefix, byte[] value) {
        GlooAddress published = GlooAddress.decode(value);
        if (!JavaHandshake.isJava(published)) {
            prefixes = List.of(prefix);
        }
        return published;
    }

    /** Counts this rank in at the barrier that PyTorch holds after making a group, if the environment has it hold one. */
    void passBarrier(int group) {
        if (startup.settings()
                .variables()
                .all()
                .getOrDefault("TORCH_DIST_INIT_BARRIER", "")
                .strip()
                .equals("1")) {
            String key = prefixes.getFirst() + (group == WORLD ? "" : "0//") + "store_based_barrier_key:" + group;
            if (store.add(key, 1) == startup.size()) {
                store.set(List.of(key + ":last_worker"), new byte[] {'1'});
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
