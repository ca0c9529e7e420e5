package io.rankwire.testing;

import java.time.Duration;
import java.util.Locale;

/**
 * Where the ranks of a scenario run, and how they reach each other.
 *
 * {@snippet :
 * @OnEveryTransport
 * void ranksMeet(Transport transport) {
 *     transport.run(3, world -> world.barrier());
 * }
 * }
 */
public enum Transport {
    /** Threads of the test's JVM. */
    LOCAL,
    /** Worker JVMs that share memory. */
    SHM,
    /** Worker JVMs connected over loopback. */
    TCP;

    /** The longest that the harness waits for anything. */
    public static final Duration DEADLINE = Duration.ofSeconds(90);

    /** Runs a scenario in a fresh world, and throws {@link AssertionError} if a rank fails or hangs. */
    public void run(int ranks, Scenario scenario) {
        run(ranks, Tuning.DEFAULTS, scenario);
    }

    /** Like {@link #run(int, Scenario)}, with options. */
    public void run(int ranks, Tuning tuning, Scenario scenario) {
        if (this == LOCAL) {
            LocalRun.run(ranks, tuning, scenario);
            return;
        }
        try (Job job = Job.startPooled(this, ranks, tuning, scenario)) {
            job.awaitSuccess();
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
