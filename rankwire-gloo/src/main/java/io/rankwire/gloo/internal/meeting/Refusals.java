package io.rankwire.gloo.internal.meeting;

import io.rankwire.internal.bootstrap.Venue;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.StoreClient;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;

/**
 * How a Java rank that refuses to start tells the others, which would wait for it until the timeout. It leaves its error in
 * the store, after a line that makes the value unique.
 */
final class Refusals {
    /** How often a waiting rank looks. */
    static final Duration INTERVAL = Duration.ofMillis(250);

    private final StoreClient store;
    private final Venue venue;
    private final String key;
    private String old = "";

    Refusals(StoreClient store, Venue venue) {
        this.store = store;
        this.venue = venue;
        this.key = "rankwire/gloo/" + venue.slot() + "/refusal/" + venue.restartCount();
    }

    /** Takes what is in the store now for an earlier world's. */
    void passOverPresent() {
        old = read();
    }

    void publish(Failure refusal) throws InterruptedException {
        try {
            store.set(key, UUID.randomUUID() + "\n" + refusal.getMessage());
        } catch (Failure storeLost) {
            return;
        }
        linger();
    }

    /** Gives the others time to look, if this rank is about to take the store along. */
    void linger() throws InterruptedException {
        if (venue.hostsStore()) {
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

    private String read() {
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
