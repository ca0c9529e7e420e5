package io.rankwire.jobs;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The backend {@code gloo} under {@code rankwire run}. */
class GlooJobTest {
    private static final Path EXAMPLES = Command.CHECKOUT.resolve("examples");

    @Test
    void javaRanksAloneHaveTheLaunchersTokenAndFindTheirDeadlock() {
        String errors = rankwire("run", "--backend", "gloo", "-n", 3, EXAMPLES.resolve("RingMistyped.java"))
                .run()
                .err();
        assertThat(errors).contains("DeadlockException");
    }
}
