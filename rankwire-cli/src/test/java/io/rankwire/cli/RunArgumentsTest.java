package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.internal.config.Variables;
import io.rankwire.testing.Page;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The many ways to write a command line, which need no process. */
@Tag("unit")
class RunArgumentsTest {
    private static Job job(String line, Map<String, String> variables) {
        RunArguments arguments = new RunArguments(List.of(line.split(" ", -1)));
        arguments.takeDefaults(new Variables(variables));
        return new RunCommand(arguments).job();
    }

    @ParameterizedTest
    @ValueSource(strings = {"-n 2 -J -ea -cp x", "-n2 -J-ea -classpath=x", "-n=2 -J=-ea --class-path x --"})
    void aValueMayFollowItsFlagInAnyWay(String flags) {
        Segment segment = job(flags + " Main -n 3", Map.of()).segments().getFirst();
        assertThat(List.of(
                        segment.ranks(),
                        segment.jvmOptions(),
                        segment.classPath().toString(),
                        segment.arguments()))
                .containsExactly(2, List.of("-ea"), "x", List.of("-n", "3"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --nnodes 2 --rdzv-endpoint [::1]                                  | -1 | [::1]:29400
            --nnodes 2 --rdzv_endpoint a:7 --node_rank 1                      |  1 | a:7
            --nnodes 2 --rdzv-endpoint a:7 --node-rank 1 --rdzv-backend C10D  | -1 | a:7
            --nnodes 2 --master-addr [::1] --rdzv-backend c10d                |  0 | [::1]:29500
            --rdzv-endpoint a:7 --rdzv-backend c10d                           |  0 | 127.0.0.1:0
            --rdzv-endpoint a:7 --standalone -r 0 -t3                         |  0 | 127.0.0.1:0
            """)
    void theLaunchersMeetWhereTorchrunsWould(String flags, int nodeRank, String endpoint) {
        Topology topology = job(flags + " true", Map.of()).topology();
        assertThat(topology.nodeRank()).isEqualTo(nodeRank);
        assertThat(topology.endpoint()).hasToString(endpoint);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --log-dir -n 2 true                | --log-dir needs a value
            --log-dir --nnodes=2 true          | --log-dir needs a value
            --nnodes two true                  | --nnodes has 'two'
            --nproc-per-node xpu true          | needs a number, cpu, gpu or auto
            --rdzv-backend etcd true           | use c10d
            --rdzv-endpoint http://a:1 true    | needs HOST or HOST:PORT
            --rdzv-conf store_type=file true   | one of the keys timeout
            --local-addr a true                | set RANKWIRE_NETWORK_INTERFACE
            --max-replacements -1 true         | --max-replacements -1 is negative
            -n 2 --max-losses 2 true           | use at most 1
            --shutdown-timeout soon true       | --shutdown-timeout is "soon"
            -n 2 --debug 2 true                | a whole number from 0 to 1
            """)
    void aMistakeIsNamedWithItsFix(String line, String complaint) {
        assertThatThrownBy(() -> job(line, Map.of()))
                .isInstanceOf(LaunchException.class)
                .hasMessageContaining(complaint);
    }

    @Test
    void variablesCountUnlessARankHasInheritedThem() {
        assertThat(job("true", Map.of("TORCH_ELASTIC_SHUTDOWN_TIMEOUT", " 7 "))
                        .shutdown()
                        .timeout())
                .isEqualTo(Duration.ofSeconds(7));
        assertThat(job("true", Map.of("PET_NNODES", "2", "TORCHELASTIC_RUN_ID", "none"))
                        .topology()
                        .nodes())
                .isOne();
    }

    @Test
    void everyFlagIsInTheManual() {
        String manual = new Page("docs/launcher.md").text();
        assertThat(RunFlag.values())
                .filteredOn(flag -> flag != RunFlag.HELP)
                .allMatch(flag -> flag.names.stream().anyMatch(name -> manual.contains("`" + name)));
    }
}
