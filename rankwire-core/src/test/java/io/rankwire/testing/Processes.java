package io.rankwire.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

/** Whether this run of the tests may start other processes. {@code ./build quick} may not. */
public final class Processes {
    private Processes() {}

    /** Skips the calling test if it may not. */
    public static void assumeAllowed() {
        assumeTrue(System.getProperty("rankwire.test.inProcess") == null, "this test needs another process");
    }
}
