package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.assertLost;
import static io.rankwire.jobs.Outcomes.assertSurvived;
import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.strike;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Activity;
import io.rankwire.jobs.programs.Traffic;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Kills a rank at a random moment, while all data is checked. The seed settles the job, the victim and the delay.
 * {@code -Drankwire.chaos.kills} sets the number of jobs, and {@code -Drankwire.chaos.seed} the first seed.
 */
@EnabledOnOs(OS.LINUX)
class ChaosTest {
    private static final List<String> TRANSPORTS = List.of("shm", "tcp", "mixed");

    @TempDir
    Path folder;

    static LongStream seeds() {
        long first = Long.getLong("rankwire.chaos.seed", 1);
        return LongStream.range(first, first + Long.getLong("rankwire.chaos.kills", 10));
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void aKillCausesNoHangAndNoWrongData(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int size = random.nextInt(3, 5);
        int victim = random.nextInt(size);
        String transport = TRANSPORTS.get(random.nextInt(TRANSPORTS.size()));
        boolean whileStarting = random.nextInt(5) == 0;
        try (Job job = Job.by(random.nextBoolean() ? "tcp" : "file", size, folder)) {
            // A rank that dies before anybody has heard of it looks merely late, until the timeout.
            job.env("RANKWIRE_TIMEOUT", whileStarting ? "6s" : "10m");
            List<Running> survivors = new ArrayList<>();
            for (int rank = 0; rank < size; rank++) {
                String mixed = random.nextInt(3) == 0 ? "tcp" : "auto";
                job.env("RANKWIRE_TRANSPORT", transport.equals("mixed") ? mixed : transport);
                survivors.add(job.start(rank, Traffic.class, victim, Activity.MIXED, seed));
            }
            Running struck = survivors.remove(victim);
            if (whileStarting) {
                new Proc(struck).awaitListening();
            } else {
                awaitAll(survivors, "running");
            }
            Proc.pause(Duration.ofMillis(random.nextInt(500)));
            long struckMillis = strike("KILL", struck);
            assertThat(struck.await().err()).doesNotContain("wrong data");

            List<Result> results = survivors.stream().map(Running::await).toList();
            boolean started = results.stream().allMatch(result -> result.out().contains("joined"));
            System.out.printf(
                    "seed %d: rank %d of %d on %s, killed %s%n",
                    seed, victim, size, transport, started ? "in traffic" : "while starting");
            if (started) {
                for (Running survivor : survivors) {
                    // A rank that is still loading its classes cannot report anything.
                    assertLost(survivor, victim, struckMillis, Duration.ofSeconds(whileStarting ? 6 : 1));
                    assertSurvived(survivor);
                }
            } else {
                assertStartUpFailed(survivors, victim);
            }
        }
    }

    /** A rank that came after the others had given up can name only rank 0, so one that names the victim is enough. */
    private static void assertStartUpFailed(List<Running> survivors, int victim) {
        List<String> errors = survivors.stream().map(Outcomes::errorOf).toList();
        assertThat(errors).allMatch(error -> error.matches("io.rankwire.(PeerLost|WaitTimeout)Exception: .*"));
        assertThat(errors)
                .anyMatch(error -> error.matches(".* (because|for) ranks? (\\d, |\\d and )*" + victim + "\\b.*"));
    }
}
