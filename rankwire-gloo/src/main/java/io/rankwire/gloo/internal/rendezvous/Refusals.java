package io.rankwire.gloo.internal.rendezvous;

import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.error.Failure;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * How a Java rank that refuses to start tells the others, which would wait for it until the timeout. It leaves its error in
 * the store, after a line that makes the value unique.
 */
final class Refusals {
    /** How often a waiting rank looks. */
    static final Duration INTERVAL = Duration.ofMillis(250);

    private final JobStore store;
    private final Startup startup;
    private final String key;
    private String old = "";

    Refusals(JobStore store, Startup startup) {
        this.store = store;
        this.startup = startup;
        this.key = "rankwire/gloo/" + startup.slot() + "/refusal/"
                + startup.launch().restartCount();
    }

    /** Takes a value for an earlier world's. */
    void passOver(String value) {
        old = value;
    }

    void publish(Failure refusal) throws InterruptedException {
        try {
            store.set(List.of(key), (UUID.randomUUID() + "\n" + refusal.getMessage()).getBytes(StandardCharsets.UTF_8));
        } catch (Failure storeLost) {
            return;
        }
        linger();
    }

    /** Gives the others time to look, if this rank is about to take the store along. */
    void linger() throws InterruptedException {
        if (startup.hostsStore()) {
            Thread.sleep(INTERVAL.multipliedBy(4));
        }
    }

    /** Returns another rank's error, if there is a new one. */
    Optional<String> find() {
        String value = read();
        return value.isEmpty() || value.equals(old) ? Optional.empty() : Optional.of(errorIn(value));
    }

    /** Returns what to put after the late ranks' names, if an error has been passed over. */
    String remark() {
        return old.isEmpty() ? "" : " (unless it is from an earlier attempt, " + errorIn(old) + ")";
    }

    private static String errorIn(String value) {
        return value.substring(value.indexOf('\n') + 1);
    }

    /** Returns what the store holds, or empty text. */
    String read() {
        try {
            return new String(store.tryGet(key).orElse(new byte[0]), StandardCharsets.UTF_8);
        } catch (Failure.Interrupted e) {
            throw e;
        } catch (Failure storeLost) {
            // The start-up deals with that, if it still needs the store.
            return "";
        }
    }
}
