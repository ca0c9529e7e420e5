package io.rankwire.internal.bootstrap.directory;

import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.error.Failure;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Notices that the ranks which a start-up waits for are PyTorch's, by the keys in which Gloo publishes their addresses.
 * Every waiting rank looks, so a look costs the store the same few requests however large the job is.
 */
public final class GlooDetector {
    public static final Duration INTERVAL = Duration.ofMillis(500);

    private final Startup startup;
    private final List<String> prefixes;
    private long lookedNanos = System.nanoTime();

    public GlooDetector(Startup startup) {
        this.startup = startup;
        // As usual; given a store by the program; and under the torchrun of PyTorch 2.4.
        this.prefixes =
                List.of("default_pg/", "", "/worker/attempt_" + startup.launch().restartCount() + "/default_pg/");
    }

    /** Looks for the first of the missing ranks and for one other, if it is time to. Returns the error to throw. */
    public Optional<Failure> look(JobStore store, IntPredicate isMissing) {
        if (System.nanoTime() - lookedNanos < INTERVAL.toNanos()) {
            return Optional.empty();
        }
        lookedNanos = System.nanoTime();
        int[] missing = IntStream.range(0, startup.size()).filter(isMissing).toArray();
        return IntStream.of(0, ThreadLocalRandom.current().nextInt(missing.length))
                .distinct()
                .map(index -> missing[index])
                .filter(rank -> expectsThisRank(store, rank))
                .mapToObj(this::error)
                .findFirst();
    }

    /** A Gloo group in which some process has this rank's number already is another world that shares the store. */
    private boolean expectsThisRank(JobStore store, int rank) {
        try {
            return prefixes.stream()
                    .map(prefix -> prefix + "0//cpu//0/")
                    .anyMatch(key -> store.holds(key + rank) && !store.holds(key + startup.rank()));
        } catch (Failure storeLost) {
            // The start-up deals with that, if it still needs the store.
            return false;
        }
    }

    private Failure error(int rank) {
        return startup.jobCannotStart("rank " + rank
                + " speaks PyTorch's Gloo, but rank " + startup.rank() + " has the backend "
                + startup.settings().backend()
                + "; give every Java rank RANKWIRE_BACKEND=gloo, the option backend(\"gloo\") or"
                + " `rankwire run --backend gloo`"
                + (startup.method() instanceof InitMethod.File
                        ? ", or remove the file if an earlier job left it"
                        : ""));
    }
}
