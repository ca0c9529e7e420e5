package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** DJL allows one gradient collector per JVM, so the ranks are processes, and one job runs all the scenarios. */
class DistributedDataParallelTest extends OnPyTorch {
    @Test
    void threeRanksPassEveryScenario(@TempDir Path folder) throws Exception {
        assertThat(Ranks.run(3, folder, Scenarios.class.getName())).containsExactly("passed", "passed", "passed");
    }

    @Test
    void trainingWithRankZeroReplacedEndsAsAnUnbrokenRunDoes(@TempDir Path folder) throws Exception {
        List<String> parameters = Ranks.run(2, folder, Replaced.class.getName());
        assertThat(parameters.get(0)).startsWith("[[").isEqualTo(parameters.get(1));
    }
}
