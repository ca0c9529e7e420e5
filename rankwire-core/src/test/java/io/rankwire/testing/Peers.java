package io.rankwire.testing;

import static org.junit.jupiter.api.Assumptions.abort;

import java.nio.file.Files;
import java.nio.file.Path;

/** The programs that {@code scripts/peers} installs. Asking for an absent one skips the test, or in CI fails it. */
public final class Peers {
    private Peers() {}

    public static Path python() {
        return torchrun().resolveSibling("python");
    }

    public static Path torchrun() {
        return find("torch/bin/torchrun");
    }

    public static Path openMpi() {
        return find("ompi/bin/mpirun");
    }

    public static Path mpich() {
        return find("mpich/bin/mpiexec");
    }

    /** Returns the folder above that of all the peers, as {@code XDG_CACHE_HOME} names it. */
    public static Path cache() {
        return find("oldest/bin/pytest").resolve("../../../..").normalize();
    }

    private static Path find(String name) {
        String cache = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
        // Maven gives the tests a HOME of their own.
        String home = System.getProperty("rankwire.realHome", System.getenv("HOME"));
        Path program = Path.of(cache.isEmpty() ? home + "/.cache" : cache, "rankwire-peers", name);
        if (Files.isExecutable(program)) {
            return program;
        }
        String absent = program + " is not installed; run scripts/peers";
        if ("true".equals(System.getenv("CI"))) {
            throw new AssertionError(absent);
        }
        System.err.println("Skipping a test, as " + absent);
        return abort(absent);
    }
}
