package io.rankwire.testing;

import io.rankwire.Options;
import java.io.Serializable;
import java.time.Duration;

/** The options that a test sets on every rank. */
@FunctionalInterface
public interface Tuning extends Serializable {
    /** Another module sets this system property to run the scenarios on its backend. */
    String BACKEND_PROPERTY = "rankwire.test.backend";

    Tuning DEFAULTS = options -> options;

    /** No send completes before its receive is posted, so a test decides how long one stays pending. */
    Tuning NO_BUDGET = options -> options.unmatchedBudget(0);

    Options.Builder apply(Options.Builder options);

    /** The timeout ends a hang before the harness does, because its report says more than a thread dump. */
    default Options.Builder builder() {
        return apply(Options.builder()
                .backend(System.getProperty(BACKEND_PROPERTY, "rankwire"))
                .timeout(Transport.DEADLINE.minus(Duration.ofSeconds(20))));
    }
}
