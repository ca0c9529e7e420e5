package io.rankwire.jobs;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.testing.Peers;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The backend {@code gloo} under {@code rankwire run}. */
class GlooJobTest {
    private static final Path EXAMPLES = Command.CHECKOUT.resolve("examples");

    @Test
    void aJavaLoaderFeedsPyTorchTrainersAndTheLossFalls() {
        Path loader = EXAMPLES.resolve("pytorch/Loader.java");
        Path trainer = EXAMPLES.resolve("pytorch/train.py");
        List<Double> losses = rankwire("run", "--backend", "gloo", loader, ":", "-n", 2, Peers.python(), trainer)
                .run()
                .assertSuccess()
                .out()
                .lines()
                .map(line -> Double.valueOf(line.replaceFirst(".*: loss ", "")))
                .toList();
        assertThat(losses).hasSize(5);
        assertThat(losses.getFirst()).isGreaterThan(0.5);
        assertThat(losses.getLast()).isLessThan(0.2);
    }

    @Test
    void javaRanksAloneHaveTheLaunchersTokenAndFindTheirDeadlock() {
        String errors = rankwire("run", "--backend", "gloo", "-n", 3, EXAMPLES.resolve("RingMistyped.java"))
                .run()
                .err();
        assertThat(errors).contains("DeadlockException");
    }
}
