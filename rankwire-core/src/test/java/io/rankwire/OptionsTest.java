package io.rankwire;

import static io.rankwire.DType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.Settings;
import io.rankwire.testing.Ports;
import io.rankwire.testing.Transport;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OptionsTest {
    @ParameterizedTest
    @ValueSource(strings = {"env://", "tcp://127.0.0.1:29500", "tcp://[::1]:1", "tcp://node_1:65535", "file:///a/b"})
    void initMethodsThatAreWellFormed(String initMethod) {
        assertThat(Options.builder().initMethod(initMethod).build().toString()).contains(initMethod);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "127.0.0.1:29500",
                "udp://127.0.0.1:29500",
                "tcp://127.0.0.1",
                "tcp://:29500",
                "tcp://127.0.0.1:port",
                "tcp://127.0.0.1:65536",
                "tcp://127.0.0.1:-1",
                "tcp://[::1:29500",
                "file:///a/b?rank=0&worldsize=2",
                "tcp://127.0.0.1:29500?rank=0&rank=1",
                "file://"
            })
    void aMalformedInitMethodIsRefusedByValue(String initMethod) {
        refused(options -> options.initMethod(initMethod), "initMethod", initMethod);
    }

    @ParameterizedTest
    @ValueSource(strings = {"file:/a/b%20c", "file:///a/b%20c", "file:///a/b c", "FILE:/a/b c"})
    void aFileMayBeGivenAsJavaWritesIt(String initMethod) {
        assertThat(InitMethod.parse(initMethod, "initMethod")).isEqualTo(new InitMethod.File(Path.of("/a/b c")));
    }

    @ParameterizedTest
    @CsvSource({"True, true", "1, true", "yes, true", "ON, true", "false, false", "0, false", "No, false", "off, false"
    })
    void aSwitchMayBeSpelledInTheUsualWays(String text, boolean expected) {
        assertThat(new Settings(Map.of(), Map.of("RANKWIRE_TRUSTED_NETWORK", text)).trustedNetwork())
                .isEqualTo(expected);
    }

    @Test
    void otherMalformedValuesAreRefusedByNameAndValue() {
        refused(options -> options.rank(-1), "rank", "-1");
        refused(options -> options.worldSize(0), "worldSize", "0");
        refused(options -> options.transport("udp"), "transport", "udp", "shm", "tcp");
        refused(options -> options.unmatchedBudget(-5), "unmatchedBudget", "-5");
        refused(options -> options.timeout(Duration.ZERO), "timeout", "0");
        refused(options -> options.timeout(Duration.ofSeconds(-7)), "timeout", "-7");
        refused(options -> options.heartbeatTimeout(Duration.ZERO), "heartbeatTimeout", "0");
        refused(options -> options.token(""), "token");
    }

    @Test
    void nullsAreRefusedByName() {
        refused(options -> options.initMethod(null), "initMethod");
        refused(options -> options.timeout(null), "timeout");
        refused(options -> options.deadlockDetection(null), "deadlockDetection");
    }

    @Test
    void initRefusesARankOutsideTheWorld() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Rankwire.init(alone().rank(7).worldSize(5).build()))
                .withMessageContainingAll("7", "5");
    }

    @Test
    void anUnknownBackendIsRefusedByValue() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Rankwire.init(alone().backend("smoke").build()))
                .withMessageContaining("smoke");
    }

    @Test
    void theLargestValuesDoNotOverflow() {
        Duration forever = Duration.ofSeconds(Long.MAX_VALUE);
        Transport.TCP.run(
                2,
                options -> options.timeout(forever).heartbeatTimeout(forever).unmatchedBudget(Long.MAX_VALUE),
                world -> {
                    Tensor tensor = Tensor.full(INT8, world.rank(), 1 << 20);
                    world.send(tensor, 1 - world.rank());
                    world.recv(tensor, 1 - world.rank());
                    assertThat(tensor.getLong(0)).isEqualTo(1 - world.rank());
                });
    }

    @Test
    void builtOptionsDoNotFollowTheirBuilder() {
        Options.Builder builder = Options.builder().rank(11);
        Options options = builder.build();
        builder.rank(22);
        assertThat(options.toString()).contains("11").doesNotContain("22");
    }

    @Test
    void theTokenIsNeverShown() {
        assertThat(Options.builder().token("open sesame").build().toString())
                .contains("token")
                .doesNotContain("sesame");
    }

    private static Options.Builder alone() {
        return Options.builder()
                .initMethod("tcp://127.0.0.1:" + Ports.free())
                .rank(0)
                .worldSize(1);
    }

    private static void refused(Consumer<Options.Builder> setter, String... words) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> setter.accept(Options.builder()))
                .withMessageContainingAll(words);
    }
}
