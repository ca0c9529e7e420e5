package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.strike;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Activity;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.jobs.programs.Reopen;
import io.rankwire.jobs.programs.Traffic;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a rank takes from its machine, and leaves on it. */
@EnabledOnOs(OS.LINUX)
class ResourceTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"tcp, shm", "file, tcp"})
    void twoHundredWorldsOnOneAddressLeakNothing(String scheme, String transport) throws Exception {
        try (Job job = Job.by(scheme, 3, folder).env("RANKWIRE_TRANSPORT", transport)) {
            List<Running> ranks = Stream.of(0, 1, 2)
                    .map(rank -> job.start(job.command(rank, Reopen.class).deadline(Duration.ofMinutes(3))))
                    .toList();
            // A rank that fails leaves the others waiting, and it is the one that says why.
            CompletableFuture.anyOf(
                            ranks.stream().map(rank -> rank.handle().onExit()).toArray(CompletableFuture[]::new))
                    .get(3, TimeUnit.MINUTES);
            ranks.stream()
                    .filter(rank -> !rank.handle().isAlive())
                    .forEach(rank -> rank.await().assertSuccess());
            for (Running rank : ranks) {
                List<String[]> holdings = rank.await()
                        .assertSuccess()
                        .out()
                        .lines()
                        .map(line -> line.split("; mappings ", 2))
                        .toList();
                assertThat(holdings).hasSize(2);
                assertThat(holdings.get(1)[0]).isEqualTo(holdings.get(0)[0]).doesNotContain("rankwire-");
                // The JVM maps a little more as it warms up; a leak would be one for each world at least.
                assertThat(Integer.parseInt(holdings.get(1)[1]) - Integer.parseInt(holdings.get(0)[1]))
                        .isLessThan(100);
                assertThat(rank.await().err()).isEmpty();
            }
            assertThat(folder).isEmptyDirectory();
        }
    }

    @Test
    void aKilledJobLeavesNoFileAndNoSharedMemory() {
        try (Job job = Job.file(2, folder).env("RANKWIRE_TRANSPORT", "shm")) {
            List<Object> words = RankJvm.command(Traffic.class, 0, Activity.MAPPED, 1);
            List<Running> ranks = Stream.of(0, 1)
                    .map(rank -> job.command(rank, words).in(folder))
                    .map(command -> job.start(command.env("JAVA_TOOL_OPTIONS", "-Djava.io.tmpdir=" + folder)))
                    .toList();
            awaitAll(ranks, "running");
            for (Running rank : ranks) {
                // Memory that has no name in any file system ends with the last process that maps it.
                assertThat(new Proc(rank).sharedMappings())
                        .isNotEmpty()
                        .allMatch(file -> file.matches("/memfd:rankwire-\\S+ \\(deleted\\)"));
                assertThat(new Proc(rank).openFiles()).noneMatch(file -> file.startsWith("/dev/shm"));
            }
            ranks.forEach(rank -> strike("STOP", rank));
            ranks.forEach(rank -> strike("KILL", rank));
            assertThat(folder).isEmptyDirectory();
        }
    }

    /** The compiler works in the background for a while, so the first quiet stretch counts. Spinning has none. */
    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void aWaitingRankUsesUnderTwoPercentOfACore(String transport) {
        try (Job job = Job.tcp(2).env("RANKWIRE_TRANSPORT", transport)) {
            job.start(0, Hello.class, folder.resolve("never"));
            Running waiting = job.start(1, Hello.class);
            waiting.awaitOutput("joined");
            Proc.pause(Duration.ofSeconds(1));
            Duration stretch = Duration.ofSeconds(2);
            Duration allowed = stretch.dividedBy(50);
            Duration used = stretch;
            for (int attempt = 0; attempt < 10 && used.compareTo(allowed) >= 0; attempt++) {
                Duration before = cpuTime(waiting);
                Proc.pause(stretch);
                used = cpuTime(waiting).minus(before);
            }
            assertThat(used).isLessThan(allowed);
        }
    }

    private static Duration cpuTime(Running rank) {
        return rank.handle().info().totalCpuDuration().orElseThrow();
    }
}
