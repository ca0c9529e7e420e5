package io.rankwire.jobs;

import static io.rankwire.jobs.Hosts.Cable.FRONT;
import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.errorOf;
import static io.rankwire.jobs.Outcomes.open;
import static io.rankwire.jobs.Outcomes.strike;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.internal.bootstrap.inspect.RankLabel;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.jobs.programs.Pipeline;
import io.rankwire.jobs.programs.Recovery;
import io.rankwire.jobs.programs.Renumbered;
import io.rankwire.jobs.programs.Repairing;
import io.rankwire.store.TcpStore;
import io.rankwire.testing.Poll;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Real processes that are replaced, claim one rank, or are suspended. */
@EnabledOnOs(OS.LINUX)
class ReplacementTest {
    private static final String TOKEN = "the job's secret";

    @TempDir
    Path folder;

    private Path gate() {
        return folder.resolve("gate");
    }

    /** Returns a job whose store is hosted as by a launcher. */
    private static Job at(TcpStore store) {
        return new Job(3, "env://")
                .env("MASTER_ADDR", "127.0.0.1")
                .env("MASTER_PORT", store.port())
                .env("TORCHELASTIC_USE_AGENT_STORE", "True")
                .env("RANKWIRE_TOKEN", TOKEN);
    }

    private List<Running> run(Job job) {
        List<Running> ranks = new ArrayList<>(job.startAll(Repairing.class, gate()));
        awaitAll(ranks, "running with \\[]");
        return ranks;
    }

    private void assertTurnedAway(Job job, int rank, Running holder) {
        assertThat(errorOf(job.start(rank, Repairing.class, gate())))
                .contains("rank " + rank + " cannot join, because process "
                        + holder.handle().pid() + " at ");
    }

    @Test
    void rankZeroIsReplacedAtAFileAndDuplicatesAreToldAtEveryStage() {
        try (Job job = Job.file(3, folder)) {
            List<Running> ranks = run(job);
            assertTurnedAway(job, 0, ranks.get(0));
            strike("KILL", ranks.get(0));
            awaitAll(ranks.subList(1, 3), "repairing");
            assertTurnedAway(job, 1, ranks.get(1));

            ranks.set(0, job.start(0, Repairing.class, gate()));
            awaitAll(ranks, "running with \\[0]");
            assertThat(new Proc(ranks.get(0)).sharesMemoryWith(new Proc(ranks.get(2))))
                    .isTrue();
            assertThat(RankLabel.of(ranks.get(2).handle().pid())).hasSize(1);
            assertTurnedAway(job, 2, ranks.get(2));
            open(gate());
            assertTalked(ranks);
        }
    }

    @Test
    void aFrozenRankIsReportedAndReplacedAndRefusedWhenItWakes() {
        int victim = 2;
        try (TcpStore store = TcpStore.builder("127.0.0.1", 0).token(TOKEN).host();
                Job job = at(store).env("RANKWIRE_TRANSPORT", "tcp").env("RANKWIRE_HEARTBEAT_TIMEOUT", "1500ms")) {
            store.set("rankwire/given-up/1", "an earlier note");
            List<Running> ranks = run(job);
            Running frozen = ranks.get(victim);
            strike("STOP", frozen);
            ranks.set(victim, job.start(victim, Repairing.class, gate()));
            awaitAll(ranks, "running with \\[" + victim + "]");
            assertThat(store.getString("rankwire/given-up/2"))
                    .isEqualTo(victim + " " + frozen.handle().pid());

            strike("CONT", frozen);
            assertThat(errorOf(frozen)).contains("repair()", "gave this rank up", "Let this process end");
            open(gate());
            assertTalked(ranks);
        }
    }

    @Test
    void theLauncherKillsAFrozenRankWhetherTheOthersRepairOrShrink() {
        try (Running repairing = launch("--max-replacements", Repairing.class);
                Running shrinking = launch("--max-losses", Recovery.class)) {
            for (Running launcher : List.of(repairing, shrinking)) {
                IntStream.range(0, 3).forEach(rank -> launcher.awaitOutput("^\\[" + rank + "] running"));
                launcher.handle()
                        .descendants()
                        .flatMap(process -> RankLabel.of(process.pid()).stream())
                        .filter(label -> label.rank() == 0)
                        .forEach(label -> Running.signal("STOP", label.pid()));
            }
            repairing.awaitOutput("^\\[0] running with \\[0]");
            open(gate());
            assertThat(repairing.await().assertSuccess().out()).contains("rank 0 of 3 talked");
            assertThat(shrinking.await().assertSuccess().out()).contains("finished in [1, 2]");
            for (Running launcher : List.of(repairing, shrinking)) {
                assertThat(launcher.await().err())
                        .containsPattern("killed rank 0 \\(process \\d+\\), as the others have given it up");
            }
        }
    }

    private Running launch(String flag, Class<?> program) {
        return Command.rankwire("run", "-n", 3, flag, 1, "-cp", RankJvm.CLASS_PATH, program.getName(), gate())
                .env("RANKWIRE_HEARTBEAT_TIMEOUT", "2s")
                .start();
    }

    @Test
    void aReplacementMayComeOnAnotherHostAndADuplicateThereIsTold() {
        try (Hosts hosts = new Hosts();
                Job job = Job.file(2, folder).env("RANKWIRE_NETWORK_INTERFACE", FRONT.device)) {
            BiFunction<Integer, Integer, Running> start = (rank, host) ->
                    job.start(job.command(rank, hosts.on(host, RankJvm.command(Repairing.class, gate()))));
            List<Running> ranks = List.of(start.apply(0, 0), start.apply(1, 1));
            awaitAll(ranks, "running");
            assertThat(folder.resolve("store")).exists();
            assertThat(errorOf(start.apply(1, 0)))
                    .contains("process " + ranks.get(1).handle().pid() + " at " + FRONT.addressOf(1)
                            + " holds that rank");

            strike("KILL", ranks.get(0));
            ranks = List.of(start.apply(0, 1), ranks.get(1));
            awaitAll(ranks, "running with \\[0]");
            open(gate());
            assertTalked(ranks);
        }
    }

    @Test
    void aRepairEndsAtOnceIfTheLauncherWillNotReplaceTheRank() {
        try (TcpStore store = TcpStore.builder("127.0.0.1", 0).token(TOKEN).host();
                Job job = at(store)) {
            List<Running> ranks = run(job);
            strike("KILL", ranks.remove(1));
            store.set("rankwire/ended/1", "");
            for (Running survivor : ranks) {
                assertThat(errorOf(survivor))
                        .contains("PeerLostException", "rank 1 has ended, and the launcher will not");
            }
            store.set("rankwire/ending", "1");
            List<Running> replacements =
                    List.of(job.start(0, Repairing.class, gate()), job.start(2, Repairing.class, gate()));
            for (Running replacement : replacements) {
                assertThat(errorOf(replacement))
                        .contains("cannot start", "rank 1 has ended, and the launcher will not");
            }
        }
    }

    @Test
    void aDuplicateIsToldAlthoughTheStoreHasEndedWithRankZero() {
        try (Job job = Job.tcp(2)) {
            List<Running> ranks = job.startAll(Hello.class, gate());
            awaitAll(ranks, "joined");
            strike("KILL", ranks.get(0));
            assertTurnedAway(job, 1, ranks.get(1));
        }
    }

    /** One job is stopped in its start-up, and the other in a receive, for longer than all their limits. */
    @Test
    void aSuspensionOfTheWholeJobCountsAgainstNoLimit() {
        try (Job starting = Job.tcp(3).env("RANKWIRE_TIMEOUT", "4s").env("RANKWIRE_HEARTBEAT_TIMEOUT", "2s");
                Job running = Job.tcp(2).env("RANKWIRE_TIMEOUT", "4s").env("RANKWIRE_HEARTBEAT_TIMEOUT", "2s")) {
            List<Running> waiting = List.of(running.start(0, Hello.class), running.start(1, Hello.class, gate()));
            awaitAll(waiting, "joined");
            List<Running> gathering =
                    new ArrayList<>(List.of(starting.start(0, Hello.class), starting.start(1, Hello.class)));
            gathering.forEach(rank -> new Proc(rank).awaitListening());

            List<Running> all =
                    Stream.concat(waiting.stream(), gathering.stream()).toList();
            all.forEach(rank -> strike("STOP", rank));
            Proc.pause(Duration.ofMillis(4500));
            all.forEach(rank -> strike("CONT", rank));

            gathering.add(starting.start(2, Hello.class));
            gathering.getLast().awaitOutput("starting");
            open(gate());
            assertTalked(waiting);
            assertTalked(gathering);
        }
    }

    @Test
    void theCallToARepairIsPassedOnByARankThatHasNotGivenTheFrozenOneUpYet() {
        try (Job job = Job.file(4, folder)) {
            List<Running> ranks = IntStream.range(0, 4)
                    .mapToObj(rank -> job.env("RANKWIRE_HEARTBEAT_TIMEOUT", rank == 2 ? "2s" : "10m")
                            .start(rank, Pipeline.class))
                    .toList();
            awaitAll(ranks, "running");
            strike("STOP", ranks.get(3));
            awaitAll(ranks.subList(0, 3), "repairing");
        }
    }

    @Test
    void aShrunkGroupHearsAtOnceThatTheLauncherWillNotReplaceARank() {
        try (Running launcher = Command.rankwire(
                        "run", "-n", 3, "--max-losses", 2, "-cp", RankJvm.CLASS_PATH, Pipeline.class.getName())
                .start()) {
            for (int size = 3; size > 1; size--) {
                launcher.awaitOutput("^\\[2] running in " + size);
                int victim = 3 - size;
                launcher.awaitOutput("^\\[" + victim + "] running in " + size);
                // Only the first, as a repair gives the survivors labels with other ranks.
                launcher.handle()
                        .descendants()
                        .flatMap(process -> RankLabel.of(process.pid()).stream())
                        .filter(label -> label.rank() == victim)
                        .limit(1)
                        .forEach(label -> Running.signal("KILL", label.pid()));
            }
            assertThat(launcher.await().assertSuccess().linesOf(2))
                    .filteredOn(line -> line.contains("rank 0 has ended, and the launcher will not"))
                    .hasSize(2);
        }
    }

    @Test
    void aWorldWithNumbersOfItsOwnStartsAlthoughOneOfTheLaunchersRanksHasEnded() {
        try (TcpStore store = TcpStore.builder("127.0.0.1", 0).token(TOKEN).host();
                Job job = at(store)) {
            store.set("rankwire/ending", "1");
            assertTalked(List.of(job.start(0, Renumbered.class), job.start(2, Renumbered.class)));
        }
    }

    @Test
    void aJobThatWaitsForAReplacementIsInspectedAsOne() {
        try (Job job = Job.file(2, folder)) {
            List<Running> ranks = run(job);
            strike("KILL", ranks.get(1));
            long pid = ranks.getFirst().handle().pid();
            Poll.until(
                    "the repair's label",
                    () -> RankLabel.of(pid).stream()
                            .anyMatch(label -> label.formerJob() != 0 && label.address() != null));
            Result result = Command.rankwire("inspect", "--pid", pid).run();
            assertThat(result.err()).doesNotContain("jobs are running");
            assertThat(result.out()).contains("starting");
        }
    }
}
