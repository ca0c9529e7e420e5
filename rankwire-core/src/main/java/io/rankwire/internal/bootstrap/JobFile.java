package io.rankwire.internal.bootstrap;

import io.rankwire.store.Store;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The file at which a job meets. The addresses that an earlier job left in it are deleted, and other keys stay. */
final class JobFile {
    /** How the keys of a start-up begin: Rankwire's own, and PyTorch's with and without its prefix. */
    private static final List<String> PREFIXES = List.of("rankwire/", "default_pg/", "0//", "store_based_barrier_key:");

    private JobFile() {}

    static Store open(Path path, int worldSize, Duration limit) {
        return Store.file(path, worldSize, limit, key -> PREFIXES.stream().anyMatch(key::startsWith));
    }
}
