package io.rankwire.dist;

import io.rankwire.cli.testing.Command;
import io.rankwire.testing.Peers;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Runs the Python's linter, its type checker and the tests of the wheel. */
@EnabledOnOs(OS.LINUX)
@Timeout(700)
class PythonTest {
    @Test
    void theWheelPassesItsChecks() {
        Command.of(Command.CHECKOUT.resolve("scripts/check-python"))
                .env("XDG_CACHE_HOME", Peers.cache())
                .deadline(Duration.ofMinutes(11))
                .run()
                .assertSuccess();
    }
}
