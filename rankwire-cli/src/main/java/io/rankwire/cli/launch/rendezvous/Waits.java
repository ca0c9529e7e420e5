package io.rankwire.cli.launch.rendezvous;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.rankwire.RankwireException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.internal.store.Deadline;
import io.rankwire.store.Store;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The ways in which a launcher waits at the store. */
final class Waits {
    static final Duration FOREVER = Duration.ofDays(36_500);

    /** Short enough that a {@link Deadline} does not take it for a suspension. */
    static final Duration SLICE = Duration.ofMillis(200);

    private static final int NOTICE_DELAY_SECONDS = 5;

    private Waits() {}

    /** Returns whether all keys are set within a slice of time. */
    static boolean briefly(Store store, List<String> keys) {
        try {
            store.await(keys, SLICE);
            return true;
        } catch (WaitTimeoutException _) {
            return false;
        }
    }

    /** Returns whether all keys are set within a limit, against which a suspension does not count. */
    static boolean within(Duration limit, Store store, List<String> keys) {
        for (Deadline deadline = Deadline.after(limit); !deadline.hasPassed(); ) {
            if (briefly(store, keys)) {
                return true;
            }
        }
        return false;
    }

    /** Runs calls on a thread of their own, until they end or the store does. */
    static void inBackground(String threadName, Runnable calls) {
        Thread.ofPlatform().daemon().name(threadName).start(() -> unlessStoreIsLost(calls));
    }

    static void unlessStoreIsLost(Runnable calls) {
        try {
            calls.run();
        } catch (RankwireException | IllegalStateException _) {
            // Node 0 or this launcher has ended. Ranks that have started notice a lost peer by themselves.
        }
    }

    /** Says something after a few seconds, unless the result is cancelled first. */
    static CompletableFuture<Void> sayIfSlow(String message) {
        return CompletableFuture.runAsync(
                () -> Console.say(message), CompletableFuture.delayedExecutor(NOTICE_DELAY_SECONDS, SECONDS));
    }
}
