package io.rankwire.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RankCommandTest {
    @ParameterizedTest
    @ValueSource(
            strings = {"-Xmx64m", "-Xmn1g", "-XX:+UseZGC", "-XX:MaxRAMPercentage=50", "-XX:NewRatio=1", "@options"})
    void aUserWhoTunesMemoryGetsTheJvmsOwnSizes(String option) {
        assertThat(RankCommand.tunesMemory(List.of("-ea", option), Map.of())).isTrue();
        assertThat(RankCommand.tunesMemory(List.of(), Map.of("JDK_JAVA_OPTIONS", "-ea " + option)))
                .isTrue();
    }

    @Test
    void otherOptionsLeaveTheLaunchersChoice() {
        assertThat(RankCommand.tunesMemory(List.of("-Dmail=a@b", "-Xss1m"), Map.of("JAVA_TOOL_OPTIONS", "-ea")))
                .isFalse();
    }
}
