package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.ndarray.NDManager;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.condition.OS;

/** A test on DJL's PyTorch engine, which does not start unless its telemetry is off. Child processes inherit that. */
abstract class OnPyTorch {
    NDManager manager;

    @BeforeAll
    static void checkTheEnvironment() {
        Assumptions.assumeTrue(
                OS.LINUX.isCurrentOs() && System.getProperty("os.arch").equals("amd64"),
                "the build has PyTorch for x86-64 Linux only");
        assertThat(new String[] {
                    System.getenv("DJL_OFFLINE"),
                    System.getenv("OPT_OUT_TRACKING"),
                    System.getProperty("ai.djl.offline")
                })
                .as("DJL_OFFLINE, OPT_OUT_TRACKING and -Dai.djl.offline, which pom.xml sets")
                .containsOnly("true");
    }

    @BeforeEach
    void openManager() {
        manager = NDManager.newBaseManager();
    }

    @AfterEach
    void closeManager() {
        manager.close();
    }
}
