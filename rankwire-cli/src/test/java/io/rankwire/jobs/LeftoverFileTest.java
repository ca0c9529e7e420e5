package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.assertTalked;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.store.Store;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A job at a file in which a killed job has left the address of its rank 1. */
@EnabledOnOs(OS.LINUX)
class LeftoverFileTest {
    @ParameterizedTest
    @ValueSource(strings = {"rankwire", "gloo"})
    void theNextJobIgnoresTheOldAddressesAndKeepsOtherKeys(String backend, @TempDir Path folder) {
        Path file = folder.resolve("store");
        try (Job killed = Job.file(2, folder).env("RANKWIRE_BACKEND", "gloo");
                Store store = Store.file(file, 9)) {
            store.set("seed", "42");
            killed.start(1, Hello.class);
            store.await(List.of("default_pg/0//cpu//0/1"), Duration.ofSeconds(40));
        }
        try (Job next = Job.file(2, folder).env("RANKWIRE_BACKEND", backend)) {
            long leftBytes = file.toFile().length();
            Running first = next.start(0, Hello.class);
            new Proc(first).await("open the file", () -> file.toFile().length() != leftBytes);
            try (Store store = Store.file(file, 2)) {
                assertThat(store.keys()).contains("seed").noneMatch(key -> key.endsWith("cpu//0/1"));
            }
            assertTalked(List.of(first, next.start(1, Hello.class)));
        }
        assertThat(folder).isEmptyDirectory();
    }
}
