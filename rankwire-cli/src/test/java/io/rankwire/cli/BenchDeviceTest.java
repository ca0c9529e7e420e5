package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class BenchDeviceTest {
    private static String refusal(Object... words) {
        return rankwire(words)
                .env("CUDA_VISIBLE_DEVICES", "")
                .run()
                .assertExitCode(2)
                .err();
    }

    @Test
    void aDeviceThatCannotBeUsedIsRefused() {
        assertThat(refusal("bench", "--device", "gpu")).contains("unknown device 'gpu'");
        assertThat(refusal("bench", "--device", "cuda", "--memory", "wrapped")).contains("leave it out");
        assertThat(refusal("bench", "--device", "cuda", "latency")).contains("--device cuda", "libcuda.so.1");
    }
}
