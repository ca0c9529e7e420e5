package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Roll;
import io.rankwire.jobs.programs.SeveralWorlds;
import io.rankwire.testing.Peers;
import io.rankwire.testing.Ports;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One program under the launchers of others. Slurm and Kubernetes are played by their variables. */
@EnabledOnOs(OS.LINUX)
class LaunchersTest {
    static final List<String> BACKENDS = List.of("rankwire", "gloo");

    @TempDir
    Path folder;

    private Command launch(Path launcher, String flags, Class<?> program, Object... args) {
        return inFolder(Command.of(
                launcher,
                Stream.concat(Stream.of(flags.split(" ")), RankJvm.command(program, args).stream())
                        .toArray()));
    }

    private Command inFolder(Command command) {
        return command.env("JDK_JAVA_OPTIONS", "-Djava.io.tmpdir='" + folder + "'")
                .env("TMPDIR", folder)
                .env("GLOO_SOCKET_IFNAME", "lo");
    }

    private Command mpirun(Class<?> program, Object... args) {
        return launch(Peers.openMpi(), "--allow-run-as-root --oversubscribe --bind-to none -n 2", program, args);
    }

    private Path meetingFolder() {
        return folder.resolve("rankwire-jobs-" + System.getProperty("user.name"));
    }

    private static void assertSummed(Result result, int sum) {
        assertThat(result.assertSuccess().out().lines())
                .containsExactlyInAnyOrder("rank 0 of 2, local 0, sum " + sum, "rank 1 of 2, local 1, sum " + sum);
    }

    private void assertTwoJobsStayApart(String backend, Command first, Command second) {
        try (Running ones = first.env("RANKWIRE_BACKEND", backend).start();
                Running tens = second.env("RANKWIRE_BACKEND", backend).start()) {
            assertSummed(ones.await(), 2);
            assertSummed(tens.await(), 20);
        }
        assertThat(meetingFolder()).isEmptyDirectory();
    }

    @ParameterizedTest
    @FieldSource("BACKENDS")
    void openMpiJobsNeedNoAddress(String backend) {
        assertTwoJobsStayApart(backend, mpirun(Roll.class, 1), mpirun(Roll.class, 10));
    }

    /** A shell stays between MPICH and the ranks of one job. */
    @ParameterizedTest
    @FieldSource("BACKENDS")
    void mpichJobsNeedNoAddress(String backend) {
        assertTwoJobsStayApart(
                backend,
                launch(Peers.mpich(), "-localhost 127.0.0.1 -n 2", Roll.class, 1),
                launch(Peers.mpich(), "-localhost 127.0.0.1 -n 2 sh -c \"$@\";exit sh", Roll.class, 10));
    }

    @ParameterizedTest
    @FieldSource("BACKENDS")
    void severalWorldsShareAJobsFile(String backend) {
        Result result = mpirun(SeveralWorlds.class, "env://", "env://")
                .env("RANKWIRE_BACKEND", backend)
                .run()
                .assertSuccess();
        assertThat(result.out().split("2 worlds talked", -1)).hasSize(5);
    }

    @Test
    void glooRanksGetIntoTheGuardedStoreOfRankwireRun() {
        Result result = Command.rankwire(
                        "run", "--backend", "gloo", "-n", 2, "-cp", RankJvm.CLASS_PATH, Roll.class.getName(), 3)
                .run()
                .assertSuccess();
        assertThat(result.linesOf(1)).containsExactly("rank 1 of 2, local 1, sum 6");
    }

    /** The store, and with it the addresses of the first attempt, outlives the restart. */
    @ParameterizedTest
    @FieldSource("BACKENDS")
    void torchrunRestartsAJob(String backend) {
        String common = "--nproc-per-node 2 --max-restarts 1 --no-python ";
        String fixed = common + "--master-addr 127.0.0.1 --master-port " + Ports.free();
        String elastic = common + "--rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1";
        try (Running first = launch(Peers.torchrun(), fixed, Roll.class, 1, "die")
                        .env("RANKWIRE_BACKEND", backend)
                        .start();
                Running second = launch(Peers.torchrun(), elastic, Roll.class, 10, "die")
                        .env("RANKWIRE_BACKEND", backend)
                        .start()) {
            assertSummed(first.await(), 2);
            assertSummed(second.await(), 20);
        }
    }

    /** The ranks of the first node run until torchrun stops them for the newcomer. */
    @Test
    void aNodeJoinsTorchrunsRange() throws IOException {
        Files.writeString(folder.resolve("rank.sh"), "\"$@\" && if [ $WORLD_SIZE = 2 ]; then exec sleep 100; fi");
        String flags = "--nnodes 1:2 --nproc-per-node 2 --rdzv-backend c10d --rdzv-id elastic --local-addr 127.0.0.1"
                + " --rdzv-conf last_call_timeout=1 --no-python --rdzv-endpoint 127.0.0.1:" + Ports.free()
                + " sh rank.sh";
        Command node = launch(Peers.torchrun(), flags, Roll.class, 1)
                .env("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", 1)
                .in(folder);
        try (Running first = node.start()) {
            first.awaitOutput("rank 1 of 2, local 1, sum 2");
            try (Running second = node.start()) {
                assertThat(second.await().assertSuccess().out().lines())
                        .hasSize(2)
                        .allMatch(line -> line.endsWith("sum 4"));
                assertThat(first.await().assertSuccess().out().lines())
                        .filteredOn(line -> line.endsWith("sum 4"))
                        .hasSize(2);
            }
        }
    }

    private Command plain(Object... args) {
        List<Object> words = RankJvm.command(Roll.class, args);
        return inFolder(Command.of(words.getFirst(), words.stream().skip(1).toArray()));
    }

    private Command slurmTask(int step, int rank) {
        return plain(step)
                .env("SLURM_JOB_ID", 41)
                .env("SLURM_STEP_ID", step)
                .env("SLURM_STEP_NUM_TASKS", 2)
                .env("SLURM_STEP_NUM_NODES", 1)
                .env("SLURM_PROCID", rank)
                .env("SLURM_LOCALID", rank);
    }

    @ParameterizedTest
    @FieldSource("BACKENDS")
    void aSlurmStepIsNotTrappedByOneThatWasKilled(String backend) {
        try (Running killed = slurmTask(3, 0).env("RANKWIRE_BACKEND", backend).start()) {
            new Proc(killed).await("publish its address", () -> {
                File[] files = meetingFolder().toFile().listFiles(file -> file.length() > 100);
                return files != null && files.length > 0;
            });
            assertThat(killed.handle().isAlive()).isTrue();
        }
        try (Running second = slurmTask(3, 1).env("RANKWIRE_BACKEND", backend).start()) {
            assertThat(slurmTask(3, 0)
                            .env("RANKWIRE_BACKEND", backend)
                            .run()
                            .assertSuccess()
                            .out())
                    .isEqualTo("rank 0 of 2, local 0, sum 6\n");
            second.await().assertSuccess();
        }
    }

    @Test
    void aSlurmStepTurnsAnotherAwayAndCarriesOn() {
        int port = Ports.free();
        try (Running host = slurmTask(3, 0).env("MASTER_PORT", port).start()) {
            for (int rank : new int[] {1, 0}) {
                try (Running stranger =
                        slurmTask(4, rank).env("MASTER_PORT", port).start()) {
                    assertThat(errorOf(stranger))
                            .contains(
                                    "rank " + rank + " of Slurm step 41.4", "Slurm step 41.3 meets at", "MASTER_PORT");
                }
            }
            slurmTask(3, 1).env("MASTER_PORT", port).run().assertSuccess();
            assertThat(host.await().assertSuccess().out()).isEqualTo("rank 0 of 2, local 0, sum 6\n");
        }
    }

    @Test
    void slurmStepsThatNumberTheirOwnRanksFormOneWorld() {
        int port = Ports.free();
        List<Command> steps = Stream.of(0, 1)
                .map(rank -> slurmTask(3 + rank, 0)
                        .env("SLURM_STEP_NUM_TASKS", 1)
                        .env("RANK", rank)
                        .env("WORLD_SIZE", 2)
                        .env("MASTER_ADDR", "127.0.0.1")
                        .env("MASTER_PORT", port))
                .toList();
        try (Running first = steps.getFirst().start()) {
            assertThat(steps.getLast().run().assertSuccess().out()).contains("rank 1 of 2", "sum 7");
            first.await().assertSuccess();
        }
    }

    @ParameterizedTest
    @FieldSource("BACKENDS")
    void podsMeetAtTheAddressInTheirManifest(String backend) {
        int port = Ports.free();
        List<Command> pods = Stream.of(0, 1)
                .map(index -> plain(4).env("JOB_COMPLETION_INDEX", index)
                        .env("WORLD_SIZE", 2)
                        .env("MASTER_ADDR", "localhost")
                        .env("MASTER_PORT", port)
                        .env("RANKWIRE_BACKEND", backend))
                .toList();
        try (Running first = pods.getFirst().start()) {
            assertThat(pods.getLast().run().assertSuccess().out()).contains("rank 1 of 2", "sum 8");
            first.await().assertSuccess();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aMeetingFolderThatOthersMayControlIsRefused(boolean link) throws IOException {
        if (link) {
            Files.createSymbolicLink(meetingFolder(), folder);
        } else {
            Files.setPosixFilePermissions(
                    Files.createDirectory(meetingFolder()), PosixFilePermissions.fromString("rwxrwxrwx"));
        }
        try (Running task = slurmTask(1, 0).start()) {
            assertThat(errorOf(task)).contains(meetingFolder() + " is not a folder that only", "set MASTER_PORT");
        }
    }

    @Test
    void aStrayWorldSizeOfOneFailsTheJob() {
        Result result =
                mpirun(Roll.class, 1).env("WORLD_SIZE", 1).env("RANK", 0).run();
        assertThat(result.exitCode()).isNotZero();
        assertThat(result.out()).doesNotContain("of 1");
        assertThat(result.err()).contains("WORLD_SIZE is 1, but Open MPI's mpirun started 2", "worldSize(1)");
    }

    @Test
    void torchrunWithOneRankRunsUnderSrun() {
        Command torchrun = launch(Peers.torchrun(), "--standalone --local-addr 127.0.0.1 --no-python", Roll.class, 5)
                .env("SLURM_STEP_NUM_TASKS", 2)
                .env("SLURM_PROCID", 1);
        assertThat(torchrun.run().assertSuccess().out()).isEqualTo("rank 0 of 1, local 0, sum 5\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -n 1                                                                           | of 1, local 0, sum 4
            --nnodes 2 --node-rank $OMPI_COMM_WORLD_RANK --master-addr 127.0.0.1 --master-port $PORT | of 2, local 0, sum 8
            """)
    void rankwireRunWithOneRankRunsUnderMpirun(String flags, String ending) {
        Result result = Command.of(
                        Peers.openMpi(),
                        "--allow-run-as-root",
                        "--oversubscribe",
                        "--bind-to",
                        "none",
                        "-n",
                        2,
                        "sh",
                        "-c",
                        "\"$0\" run " + flags + " -cp \"$1\" " + Roll.class.getName() + " 4",
                        Command.CHECKOUT.resolve("rankwire"),
                        RankJvm.CLASS_PATH)
                .env("PORT", Ports.free())
                .run()
                .assertSuccess();
        assertThat(result.out().lines()).hasSize(2).allMatch(line -> line.endsWith(ending));
    }

    /** Returns a job of two of which one rank starts at once, and the other when the gate opens. */
    private Command staggered(String launcher, String address, int early, Path gate, int number) throws IOException {
        Path script = Files.writeString(folder.resolve("stagger"), """
                until [ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = "$EARLY" ] || [ -e "$GATE" ]; do sleep 0.05; done
                exec "$@"
                """);
        Command command = launcher.equals("Open MPI")
                ? launch(
                        Peers.openMpi(),
                        "--allow-run-as-root --oversubscribe --bind-to none -n 2 sh " + script,
                        Roll.class,
                        number)
                // Each rank gets a proxy of its own, as on two hosts.
                : launch(
                        Peers.mpich(),
                        "-localhost 127.0.0.1 -launcher fork -hosts 127.0.0.1,127.0.0.2 -n 2 sh " + script,
                        Roll.class,
                        number);
        return command.env("RANKWIRE_INIT_METHOD", address).env("EARLY", early).env("GATE", gate);
    }

    @ParameterizedTest
    @CsvSource({"Open MPI, tcp", "MPICH, tcp", "Open MPI, file"})
    void anMpiJobAdmitsOnlyItsOwnRanks(String launcher, String scheme) throws IOException {
        Path gate = folder.resolve("gate");
        try (Job byHand = Job.by(scheme, 2, folder)) {
            Command other = staggered(launcher, byHand.address, 1, folder.resolve("never"), 10);
            Running owner = byHand.start(staggered(launcher, byHand.address, 0, gate, 1));
            Running mixed = byHand.start(other);
            mixed.awaitOutput(
                    "rank 1 of " + launcher + " job (\\S+) cannot join: " + launcher + " job (?!\\1 )\\S+ meets at");
            assertThat(errorOf(byHand.start(1, Roll.class, 100)))
                    .contains("rank 1 of a job without a name cannot join: " + launcher + " job");
            Outcomes.open(gate);
            Result result = owner.await().assertSuccess();
            assertThat(result.out().lines()).hasSize(2).allMatch(line -> line.endsWith("sum 2"));
            assertThat(result.err()).contains("turned away a rank of " + launcher + " job");
        }
    }
}
