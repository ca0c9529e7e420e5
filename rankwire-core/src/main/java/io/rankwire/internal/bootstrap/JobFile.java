package io.rankwire.internal.bootstrap;

import io.rankwire.internal.store.StoreClient;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;

/** The file at which a job meets. The addresses that an earlier job left in it are deleted, and other keys stay. */
final class JobFile {
    /** How the keys of a start-up begin: Rankwire's own, and PyTorch's with and without its prefix. */
    private static final List<String> PREFIXES = List.of("rankwire/", "default_pg/", "0//", "store_based_barrier_key:");

    /** A rank that refuses to start leaves its reason under such a key, for ranks that come after it has gone. */
    private static final Pattern REFUSAL = Pattern.compile("rankwire/gloo/\\d+/refusal/\\d+");

    private JobFile() {}

    static StoreClient open(Path path, int worldSize, Duration limit) {
        return StoreClient.file(path, worldSize, limit, JobFile::isEphemeral);
    }

    private static boolean isEphemeral(String key) {
        return PREFIXES.stream().anyMatch(key::startsWith)
                && !REFUSAL.matcher(key).matches();
    }
}
