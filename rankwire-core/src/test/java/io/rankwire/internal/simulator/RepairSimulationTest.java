package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;

class RepairSimulationTest {
    private static final long FIRST = Long.getLong("rankwire.sim.first", 0);
    private static final long SEEDS = Long.getLong("rankwire.sim.seeds", 600);

    @Test
    void faultsDuringRepairsEndInOneWholeGroupOrInErrors() {
        Set<Integer> repairs = new HashSet<>();
        for (long seed = FIRST; seed < FIRST + SEEDS; seed++) {
            try (RepairSimulation simulation = new RepairSimulation(seed)) {
                repairs.add(simulation.run());
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("seed " + seed + ": " + e.getMessage(), e);
            }
        }
        if (SEEDS >= 600) {
            assertThat(repairs)
                    .as("how often jobs were repaired, or -1 if lost")
                    .contains(-1, 1, 2, 3);
        }
    }
}
