package io.rankwire.internal.bootstrap;

import io.rankwire.internal.error.Failure;
import java.time.Duration;

/**
 * Finds out whether entries that this rank's token did not sign come from a live rank 0. Such a rank answers each doubt
 * with a new edition, whereas one that is left over or planted stays as it is.
 */
final class Doubts {
    private static final long POLL_MILLIS = 20;

    private final Startup startup;
    private byte[] last = {};
    private boolean answered;

    Doubts(Startup startup) {
        this.startup = startup;
    }

    /** Doubts an entry. Another rank's doubt of an older one may have replaced this rank's, so it looks each time. */
    void raise(byte[] entry, Directory directory) {
        answered = Entry.follows(entry, last);
        last = entry;
        if (!answered && !directory.isDoubted(entry)) {
            directory.doubt(entry);
        }
    }

    /** Doubts what the store holds until the time is up, or until it holds nothing to doubt. */
    void raiseFor(Duration limit, Directory directory) throws InterruptedException {
        for (long startNanos = System.nanoTime(); System.nanoTime() - startNanos < limit.toNanos(); ) {
            byte[] entry = directory.entry();
            if (entry.length == 0 || directory.verify(entry).isPresent()) {
                return;
            }
            raise(entry, directory);
            check();
            Thread.sleep(POLL_MILLIS);
        }
    }

    /** Throws if the last doubt has been answered. */
    void check() {
        if (answered) {
            throw new Failure(startup.cannotStart()
                    + "the rank 0 there has a different token from this process, so it may be another job's. If it is not: "
                    + startup.token.advice());
        }
    }
}
