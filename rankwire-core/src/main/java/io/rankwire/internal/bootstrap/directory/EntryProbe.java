package io.rankwire.internal.bootstrap.directory;

import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.connect.TokenMismatch;
import java.time.Duration;

/**
 * Finds out whether entries that this rank's token did not sign come from a live rank 0. Such a rank answers each probe
 * with a new edition, whereas one that is left over or planted stays as it is.
 */
public final class EntryProbe {
    private static final long POLL_MILLIS = 20;

    private final Startup startup;
    private final JobToken token;
    private byte[] last = {};
    private boolean answered;

    public EntryProbe(Startup startup, JobToken token) {
        this.startup = startup;
        this.token = token;
    }

    /** Probes an entry. Another rank's probe of an older one may have replaced this rank's, so it looks each time. */
    public void probe(byte[] entry, Directory directory) {
        answered = Entry.follows(entry, last);
        last = entry;
        if (!answered && !directory.isProbed(entry)) {
            directory.probe(entry);
        }
    }

    /** Probes what the store holds until the time is up, or until it holds nothing to probe. */
    public void probeFor(Duration limit, Directory directory) throws InterruptedException {
        for (long startNanos = System.nanoTime(); System.nanoTime() - startNanos < limit.toNanos(); ) {
            byte[] entry = directory.entry();
            if (entry.length == 0 || directory.verify(entry).isPresent()) {
                return;
            }
            probe(entry, directory);
            check();
            Thread.sleep(POLL_MILLIS);
        }
    }

    /** Throws if the last probe has been answered. */
    public void check() {
        if (answered) {
            var mismatch = new TokenMismatch("the rank 0 there has a different token from this process");
            throw startup.cannotStart(token.explain(mismatch));
        }
    }
}
