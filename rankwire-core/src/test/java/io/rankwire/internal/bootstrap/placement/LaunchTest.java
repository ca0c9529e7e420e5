package io.rankwire.internal.bootstrap.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Variables;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of each launcher's variables. Nothing here opens a socket. */
class LaunchTest {
    /** What the launchers set for one process of a job on two hosts. */
    private static final Map<String, String> LAUNCHERS = Map.of(
            "torchrun", "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 MASTER_ADDR=head MASTER_PORT=29500",
            "agent", "TORCHELASTIC_RUN_ID=none ROLE_WORLD_SIZE=8 GROUP_WORLD_SIZE=2 LOCAL_WORLD_SIZE=4",
            "loneAgent", "TORCHELASTIC_RUN_ID=7f ROLE_WORLD_SIZE=1 GROUP_WORLD_SIZE=1 RANK=0 WORLD_SIZE=1",
            "mpirun",
                    "OMPI_COMM_WORLD_RANK=4 OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_LOCAL_RANK=1"
                            + " OMPI_COMM_WORLD_LOCAL_SIZE=3 PMIX_RANK=4 PMIX_NAMESPACE=prterun-n01-77@1",
            "mpiexec", "PMI_RANK=3 PMI_SIZE=4 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2",
            "sbatch", "SLURM_JOB_ID=6 SLURM_NTASKS=3 SLURM_PROCID=0 SLURM_LOCALID=0",
            "srun",
                    "SLURM_JOB_ID=6 SLURM_NTASKS=3 SLURM_PROCID=2 SLURM_LOCALID=0 SLURM_STEP_ID=1 SLURM_STEP_NUM_TASKS=3"
                            + " SLURM_STEP_NUM_NODES=2 SLURM_STEP_NODELIST=n[01-02]",
            "pod", "JOB_COMPLETION_INDEX=2");

    /** Takes launchers and assignments, the outermost first. */
    private static Map<String, String> environment(String words) {
        Map<String, String> environment = new HashMap<>();
        Stream.of(words.split(" +"))
                .flatMap(word -> Stream.of(LAUNCHERS.getOrDefault(word, word).split(" ")))
                .map(assignment -> assignment.split("=", 2))
                .forEach(pair -> environment.put(pair[0], pair[1]));
        return environment;
    }

    private static Launch under(String words) {
        return new Launch(new Settings(Map.of(), environment(words)));
    }

    @ParameterizedTest
    @CsvSource({
        "tcp://head:1?rank=1&world_size=2, tcp://head:1, 1, 2",
        "file:///a?b/c?WORLD_SIZE=7&use_libuv=0, file:///a?b/c, 5, 7",
        "file:///what?, file:///what?, 5, 8"
    })
    void aQueryTakesPrecedenceOverTheVariables(String given, String method, int rank, int size) {
        for (Launch launch : List.of(
                under("torchrun RANKWIRE_INIT_METHOD=" + given),
                new Launch(new Settings(Map.of(Setting.INIT_METHOD, given), environment("torchrun"))))) {
            assertThat(List.of(launch.rank(), launch.worldSize())).containsExactly(rank, size);
            assertThat(launch.initMethod()).hasToString(method);
        }
    }

    @Test
    void aQueryMustNotContradictAnOption() {
        var options = Map.of(Setting.INIT_METHOD, "tcp://head:1?rank=1&world_size=2", Setting.RANK, "0");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new Launch(new Settings(options, Map.of())))
                .withMessageContaining("the option rank is 0, but the query of initMethod says 1");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mpirun                                   | 4 | 6 | 1
            mpiexec                                  | 3 | 4 | 1
            srun                                     | 2 | 3 | 0
            srun PMI_RANK=2 PMI_SIZE=3 PMIX_RANK=2   | 2 | 3 | 0
            pod WORLD_SIZE=4                         | 2 | 4 | -1
            PMI_RANK=1 PMI_SIZE=2                    | 1 | 2 | -1
            sbatch                                   | 0 | 1 | -1
            sbatch srun torchrun                     | 5 | 8 | 1
            sbatch srun mpirun                       | 4 | 6 | 1
            sbatch srun mpiexec                      | 3 | 4 | 1
            pod torchrun                             | 5 | 8 | 1
            pod mpirun                               | 4 | 6 | 1
            WORLD_SIZE=3 RANK= srun                  | 2 | 3 | 0
            srun RANK=2                              | 2 | 3 | 0
            srun RANK=7 WORLD_SIZE=9                 | 7 | 9 | -1
            srun loneAgent                           | 0 | 1 | -1
            pod WORLD_SIZE=1                         | 0 | 1 | -1
            """)
    void theInnermostLauncherGivesThePlace(String words, int rank, int size, int localRank) {
        Launch launch = under(words);
        assertThat(List.of(launch.rank(), launch.worldSize(), launch.localRank().orElse(-1)))
                .containsExactly(rank, size, localRank);
    }

    @ParameterizedTest
    @ValueSource(strings = {"torchrun", "srun torchrun", "srun", "mpirun", "pod"})
    void theOptionOfOneRankHoldsUnderEveryLauncher(String words) {
        Settings settings = new Settings(Map.of(Setting.WORLD_SIZE, "1"), environment(words));
        Launch.check(settings);
        Launch launch = new Launch(settings);
        assertThat(List.of(launch.rank(), launch.worldSize())).containsExactly(0, 1);
        assertThat(launch.localRank()).isEmpty();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Launch.check(
                        new Settings(Map.of(Setting.WORLD_SIZE, "1", Setting.RANK, "2"), environment(words))))
                .withMessageContaining("rank 2 is out of range");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            srun                                                    | false | Slurm step 6.1
            srun                                                    | true  | Slurm step 6.1
            srun MASTER_PORT=9                                      | false | Slurm step 6.1
            srun MASTER_PORT=9 RANK=2 WORLD_SIZE=3                  | false | Slurm step 6.1
            srun MASTER_PORT=9 RANK=0 WORLD_SIZE=3                  | false | Slurm step 6.1
            srun RANKWIRE_INIT_METHOD=tcp://a:9                     | false | Slurm step 6.1
            srun MASTER_PORT=9                                      | true  | Slurm step 6.1
            srun RANKWIRE_INIT_METHOD=tcp://a:9                     | true  | Slurm step 6.1
            srun MASTER_PORT=9 WORLD_SIZE=4                         | true  | ''
            srun MASTER_PORT=9 RANKWIRE_EMBEDDED=true               | true  | ''
            srun RANKWIRE_EMBEDDED=true                             | false | Slurm step 6.1
            pod HOSTNAME=train-2 WORLD_SIZE=4                       | true  | ''
            torchrun agent TORCHELASTIC_RUN_ID=j7                   | true  | run j7
            sbatch PMI_RANK=1 PMI_SIZE=2                            | false | a job of a PMI launcher in Slurm job 6
            sbatch mpiexec                                          | false | a job of MPICH's mpiexec in Slurm job 6
            srun MASTER_PORT=9 RANK=2 WORLD_SIZE=6                  | false | ''
            srun mpirun                                             | false | Open MPI job prterun-n01-77@1
            mpiexec I_MPI_HYDRA_UUID=9d26                           | false | MPI job 9d26
            PMI_RANK=1 PMI_SIZE=2 PMI_JOBID=12                      | false | PMI job 12
            PMI_RANK=1 PMI_SIZE=2 FLUX_JOB_ID=f2                    | false | Flux job f2
            PMI_RANK=1 PMI_SIZE=2                                   | false | a job of a PMI launcher
            PMIX_RANK=1 PMIX_NAMESPACE=x WORLD_SIZE=2               | false | PMIx job x
            pod HOSTNAME=train-2 WORLD_SIZE=4                       | false | Kubernetes Job train
            pod HOSTNAME=train-2 WORLD_SIZE=8 RANK=2                | false | ''
            torchrun                                                | false | ''
            torchrun agent                                          | false | ''
            srun torchrun agent TORCHELASTIC_RUN_ID=j7              | false | run j7
            torchrun agent TORCHELASTIC_RUN_ID=j7 WORLD_SIZE=9      | false | ''
            srun torchrun agent GROUP_WORLD_SIZE=3                  | false | Slurm job 6
            srun torchrun agent SLURM_STEP_ID=2                     | false | Slurm job 6
            sbatch torchrun agent                                   | false | Slurm job 6
            srun mpirun torchrun agent GROUP_WORLD_SIZE=6           | false | Open MPI job prterun-n01-77@1
            srun MASTER_PORT=9 RANKWIRE_JOB_ID=ours                 | true  | job "ours"
            """)
    void aWorldHasTheNameOfTheLaunchThatStartedAllOfIt(String words, boolean rankIsAnOption, String name) {
        Map<Setting, String> options = rankIsAnOption ? Map.of(Setting.RANK, "2") : Map.of();
        assertThat(new Launch(new Settings(options, environment(words))).job()).isEqualTo(name);
    }

    @Test
    void optionsDescribeAWorldOfTheirOwn() {
        Launch launch =
                new Launch(new Settings(Map.of(Setting.RANK, "1", Setting.WORLD_SIZE, "2"), environment("srun")));
        assertThat(List.of(launch.rank(), launch.worldSize())).containsExactly(1, 2);
        assertThat(launch.localRank()).isEmpty();
        assertThatIllegalArgumentException().isThrownBy(launch::initMethod).withMessageContaining("MASTER_ADDR");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            srun                                                      | tcp://n01:20607
            srun SLURM_STEP_ID=2                                      | tcp://n01:20608
            srun SLURM_JOB_ID=7007 MASTER_ADDR=n01-ib                 | tcp://n01-ib:20607
            srun MASTER_PORT=9 SLURM_STEP_NODELIST=a,b[1-2]           | tcp://a:9
            srun MASTER_PORT=9 SLURM_STEP_NODELIST=gpu[007,010-012],x | tcp://gpu007:9
            srun MASTER_PORT=9 SLURM_STEP_NODELIST=r[1-2]-n[8-10].lab | tcp://r1-n8.lab:9
            srun MASTER_PORT=9 SLURM_STEP_NUM_NODES=1                 | tcp://127.0.0.1:9
            srun RANKWIRE_INIT_METHOD=file:///shared/job              | file:///shared/job
            mpirun MASTER_ADDR=n02 MASTER_PORT=9                      | tcp://n02:9
            """)
    void theRanksMeetAt(String words, String place) {
        assertThat(under(words).initMethod()).hasToString(place);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            srun mpirun                           | rank 4: MASTER_ADDR is not set | -x MASTER_ADDR=
            mpirun MASTER_ADDR=n01                | rank 4: MASTER_PORT is not set | mpirun
            mpiexec                               | rank 3: MASTER_ADDR is not set | -genv MASTER_ADDR
            pod WORLD_SIZE=4                      | rank 2: MASTER_ADDR is not set | headless Service
            pod                                   | Kubernetes                     | set WORLD_SIZE
            PMIX_RANK=0                           | PMIx                           | set WORLD_SIZE
            MPI_LOCALRANKID=0 PMI_ID=0            | mpiexec                        | set WORLD_SIZE
            pod WORLD_SIZE=2                      | rank 2 is out of range         | size 2
            WORLD_SIZE=8 srun                     | set to 8, but srun started 3   | unset WORLD_SIZE
            srun SLURM_PROCID=0 SLURM_NODEID=1    | not on the first of n[01-02]   | MASTER_ADDR
            RANK=0 mpirun                         | made this process rank 4       | unset RANK
            srun SLURM_PROCID=x                   | SLURM_PROCID is "x"            | whole number
            srun SLURM_STEP_NODELIST=n[01         | SLURM_STEP_NODELIST is "n[01"  | set MASTER_ADDR
            """)
    void whatIsMissingOrContradictoryIsNamed(String words, String fault, String fix) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> under(words).initMethod())
                .withMessageContainingAll(fault, fix);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            srun loneAgent                                            | WORLD_SIZE is 1, although srun started 3
            srun OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1        | OMPI_COMM_WORLD_SIZE is 1, although srun
            sbatch                                                    | has 3 tasks; start it with srun
            pod WORLD_SIZE=1                                          |
            sbatch WORLD_SIZE=1                                       |
            sbatch SLURM_STEP_NUM_TASKS=1                             |
            srun                                                      |
            """)
    void aGroupOfOneAmongSeveralProcessesIsNeverSilent(String words, String warning) {
        Variables variables = new Variables(environment(words));
        var doubt = Placement.of(variables.rank("RANK"), variables.size("WORLD_SIZE"), variables)
                .checkAlone(variables);
        if (warning == null) {
            assertThat(doubt).isEmpty();
        } else {
            assertThat(doubt).get().asString().contains(warning);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            RANK=0 WORLD_SIZE=1 mpirun                   | WORLD_SIZE is 1, but Open MPI's mpirun started 6
            WORLD_SIZE=1 mpiexec                         | WORLD_SIZE is 1, but MPICH's mpiexec started 4
            WORLD_SIZE=1 srun                            | WORLD_SIZE is 1, but srun started 3
            WORLD_SIZE=1 srun mpirun                     | WORLD_SIZE is 1, but Open MPI's mpirun started 6
            WORLD_SIZE=1 PMI_RANK=0 PMI_SIZE=2           | WORLD_SIZE is 1, but a PMI launcher started 2
            agent RANK=0 WORLD_SIZE=1                    | WORLD_SIZE is 1, but torchrun or `rankwire run` started 8
            SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PMI_RANK=1 PMI_SIZE=2 | SLURM_STEP_NUM_TASKS is 1, but a PMI launcher
            """)
    void anInheritedSizeOfOneAmongSeveralProcessesIsAnError(String words, String fault) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Launch.check(new Settings(Map.of(), environment(words))))
                .withMessageContainingAll(fault, "worldSize(1)");
    }
}
