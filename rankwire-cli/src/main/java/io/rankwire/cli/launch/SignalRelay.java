package io.rankwire.cli.launch;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.launch.process.Reaper;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * Passes SIGINT, SIGTERM and SIGHUP to the running attempt, and holds the JVM's exit until the launcher has finished.
 * The JVM then exits with 128 plus the signal's number. Thread-safe.
 */
final class SignalRelay implements AutoCloseable {
    /** Enough for SIGTERM and SIGKILL. Whatever is left after it falls to the {@link Reaper}. */
    private static final Duration LIMIT = Duration.ofSeconds(3);

    private static final Duration LIMIT_WITH_TRACE = Duration.ofMinutes(1);

    private final Duration limit;
    private final CountDownLatch finished = new CountDownLatch(1);
    private @Nullable Attempt attempt;
    private boolean signalled;

    SignalRelay(boolean writesTrace) {
        limit = writesTrace ? LIMIT_WITH_TRACE : LIMIT;
        Runtime.getRuntime().addShutdownHook(new Thread(this::onShutdown, "signal-relay"));
    }

    synchronized void relayTo(Attempt next) {
        attempt = next;
        if (signalled) {
            next.post(new Event.Interrupted());
        }
    }

    /** Lets a signal end the JVM at once, as nothing is left to stop or to report. */
    synchronized void stopRelaying() {
        attempt = null;
    }

    synchronized boolean signalled() {
        return signalled;
    }

    private void onShutdown() {
        synchronized (this) {
            signalled = true;
            if (attempt == null) {
                return;
            }
            attempt.post(new Event.Interrupted());
        }
        try {
            var _ = finished.await(limit.toMillis(), MILLISECONDS);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        finished.countDown();
    }
}
