package io.rankwire.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MemoryTuningTest {
    @ParameterizedTest
    @ValueSource(
            strings = {"-Xmx64m", "-Xmn1g", "-XX:+UseZGC", "-XX:MaxRAMPercentage=50", "-XX:NewRatio=1", "@options"})
    void aUserWhoTunesMemoryGetsTheJvmsOwnSizes(String option) {
        assertThat(MemoryTuning.isUsers(List.of("-ea", option), Map.of())).isTrue();
        assertThat(MemoryTuning.isUsers(List.of(), Map.of("JDK_JAVA_OPTIONS", "-ea " + option)))
                .isTrue();
    }

    @Test
    void otherOptionsLeaveTheLaunchersChoice() {
        assertThat(MemoryTuning.isUsers(List.of("-Dmail=a@b", "-Xss1m"), Map.of("JAVA_TOOL_OPTIONS", "-ea")))
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource({"2,2,4096,128", "32,2,4096,16", "32,64,4096,32", "1,64,65536,1024", "1,2,126,42"})
    void ranksShareTheYoungGenerationsAllowanceAndLeaveMostOfASmallHeap(int ranks, int cores, long heapMib, int mib) {
        assertThat(MemoryTuning.jvmOptions(ranks, cores, heapMib << 20)).contains("-XX:MaxNewSize=" + mib + "m");
    }

    @ParameterizedTest
    @CsvSource({
        "'',glibc.cpu.x86_non_temporal_threshold=2000000",
        "glibc.malloc.check=3,glibc.malloc.check=3:glibc.cpu.x86_non_temporal_threshold=2000000",
        "glibc.cpu.x86_non_temporal_threshold=0x100000,glibc.cpu.x86_non_temporal_threshold=0x100000"
    })
    void theUsersTunablesAreKept(String given, String passed) {
        Map<String, String> environment = new HashMap<>(Map.of("GLIBC_TUNABLES", given));
        MemoryTuning.tuneCopies(environment);
        assertThat(environment).containsEntry("GLIBC_TUNABLES", passed);
    }
}
