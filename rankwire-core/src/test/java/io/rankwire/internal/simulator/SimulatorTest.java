package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import io.rankwire.internal.memory.allocation.SharedHeap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs {@link Simulation}s. The properties {@code rankwire.sim.first} and {@code rankwire.sim.seeds} choose which. */
class SimulatorTest {
    private static final int DEFAULT_SEEDS = 2_000;
    private static final long FIRST = Long.getLong("rankwire.sim.first", 0);
    private static final long SEEDS = Long.getLong("rankwire.sim.seeds", DEFAULT_SEEDS);
    private static final int TRACE_LINES = 300;

    /** A generator that stopped producing one of these would pass for the wrong reason. */
    private static final List<String> SITUATIONS = List.of(
            "received",
            "wildcard received",
            "probe answered",
            "mismatch",
            "cancelled",
            "send withdrawn",
            "matched send withdrawn",
            "receive failed midway",
            "receive into a tensor being sent",
            "send over the budget",
            "send lost its memory",
            "receive lost its memory",
            "source left",
            "wildcard met a death",
            "link full",
            "streamed",
            "collective",
            "collective mismatch",
            "collective failed",
            "deadlock",
            "KILL",
            "PAUSE",
            "FREEZE");

    @Test
    @Timeout(value = 1, unit = TimeUnit.DAYS) // The real deadline, below, grows with the number of seeds.
    void enginesAgreeWithTheModel() {
        Set<String> seen = new HashSet<>();
        assertTimeoutPreemptively(Duration.ofSeconds(100).plusMillis(10 * SEEDS), () -> {
            for (long seed = FIRST; seed < FIRST + SEEDS; seed++) {
                try {
                    new Simulation(seed, ScriptWriter::write, seen, null).run();
                } catch (RuntimeException | AssertionError e) {
                    throw new AssertionError(explain(seed, e), e);
                }
            }
        });
        if (SEEDS >= DEFAULT_SEEDS) {
            assertThat(seen).containsAll(SITUATIONS);
            assertThat(seen.contains("copied by both ends")).isEqualTo(SharedHeap.instance() != null);
        }
    }

    /** In this seed a frozen rank wakes with only some of its links left, and then is part of a deadlock. */
    @Test
    void aRankThatHasLostLinksDoesNotSilenceOtherInvestigators() {
        Set<String> seen = new HashSet<>();
        new Simulation(37_874, ScriptWriter::write, seen, null).run();
        assertThat(seen).contains("FREEZE", "deadlock");
    }

    /** In these seeds a rank whose peers have all closed is paused while a message to itself keeps its wildcard posted. */
    @ParameterizedTest
    @ValueSource(longs = {99_471, 522_492})
    void aWildcardThatIsAboutToFailIsNoDeadlock(long seed) {
        Set<String> seen = new HashSet<>();
        new Simulation(seed, ScriptWriter::write, seen, null).run();
        assertThat(seen).containsAnyOf("PAUSE", "FREEZE").contains("source left");
    }

    /** In this seed a closing rank gives up on a frozen peer, which wakes and writes just before it closes its socket. */
    @Test
    void readingWhatADroppedPeerWroteCountsAsWork() {
        Set<String> seen = new HashSet<>();
        new Simulation(214_767, ScriptWriter::write, seen, null).run();
        assertThat(seen).contains("FREEZE", "collective failed");
    }

    @Test
    void aSeedReplaysExactly() {
        for (long seed = 0; seed < 50; seed++) {
            assertThat(trace(seed)).as("seed %d", seed).hasSizeGreaterThan(1).isEqualTo(trace(seed));
        }
    }

    private static String explain(long seed, Throwable failure) {
        List<String> trace = trace(seed);
        return "seed " + seed + ": " + failure.getMessage() + "\nReplay it with -Drankwire.sim.first=" + seed
                + " -Drankwire.sim.seeds=1. Its last events, with frames by their numbers in Frame:\n"
                + String.join("\n", trace.subList(Math.max(0, trace.size() - TRACE_LINES), trace.size()));
    }

    private static List<String> trace(long seed) {
        List<String> trace = new ArrayList<>();
        try {
            new Simulation(seed, ScriptWriter::write, new HashSet<>(), trace).run();
        } catch (RuntimeException | AssertionError e) {
            trace.add(e.toString());
        }
        return trace;
    }
}
