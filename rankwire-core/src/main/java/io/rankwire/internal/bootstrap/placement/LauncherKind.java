package io.rankwire.internal.bootstrap.placement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.rankwire.internal.config.Variables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The launchers that do not set torchrun's variables, and what each sets instead. A process inherits the variables of
 * all the launchers above it, so those that run inside others come first: mpirun starts its daemons with srun.
 */
enum LauncherKind {
    OPEN_MPI(
            "Open MPI's mpirun",
            "OMPI_COMM_WORLD_RANK",
            "OMPI_COMM_WORLD_RANK",
            "OMPI_COMM_WORLD_SIZE",
            "OMPI_COMM_WORLD_LOCAL_RANK"),

    /** Known by its local rank, since srun may set {@code PMI_RANK} too. */
    MPICH("MPICH's mpiexec", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),

    /** Known by its step. A batch script has a {@code SLURM_PROCID} and a {@code SLURM_NTASKS} too, but runs once. */
    SLURM("srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),

    PMI("a PMI launcher", "PMI_RANK", "PMI_RANK", "PMI_SIZE", null),
    PMIX("a PMIx launcher", "PMIX_RANK", "PMIX_RANK", null, null),
    KUBERNETES("a Kubernetes indexed Job", "JOB_COMPLETION_INDEX", "JOB_COMPLETION_INDEX", null, null);

    final String title;
    final String rankVariable;
    final @Nullable String sizeVariable;
    final @Nullable String localRankVariable;
    private final String sign;

    LauncherKind(
            String title,
            String sign,
            String rankVariable,
            @Nullable String sizeVariable,
            @Nullable String localRankVariable) {
        this.title = title;
        this.sign = sign;
        this.rankVariable = rankVariable;
        this.sizeVariable = sizeVariable;
        this.localRankVariable = localRankVariable;
    }

    /** Returns those whose variables are there, the innermost first. */
    static List<LauncherKind> found(Variables variables) {
        return Stream.of(values())
                .filter(launcher -> variables.has(launcher.sign))
                .toList();
    }

    /** Returns whether all of a job's ranks are known to be on this host. */
    boolean isOnOneHost(Variables variables, int size) {
        return switch (this) {
            case OPEN_MPI -> Integer.valueOf(size).equals(variables.size("OMPI_COMM_WORLD_LOCAL_SIZE"));
            case MPICH -> Integer.valueOf(size).equals(variables.size("MPI_LOCALNRANKS"));
            case SLURM -> Integer.valueOf(1).equals(variables.size("SLURM_STEP_NUM_NODES"));
            case PMI, PMIX, KUBERNETES -> false;
        };
    }

    /** Returns a name that a job's processes share on all hosts. Failing that, it names the launcher and its Slurm job. */
    String jobName(Variables variables) {
        Optional<String> name = switch (this) {
            case OPEN_MPI -> named("Open MPI job ", variables, "PMIX_NAMESPACE");
            case MPICH -> named("MPI job ", variables, "I_MPI_HYDRA_UUID").or(LauncherKind::hydraJob);
            case SLURM ->
                named("Slurm step ", variables, "SLURM_JOB_ID").map(job -> job + "." + variables.text("SLURM_STEP_ID"));
            case PMI ->
                named("PMI job ", variables, "PMI_JOBID").or(() -> named("Flux job ", variables, "FLUX_JOB_ID"));
            case PMIX -> named("PMIx job ", variables, "PMIX_NAMESPACE");
            case KUBERNETES -> kubernetesJob(variables);
        };
        return name.orElse("a job of " + title
                + slurmJob(variables).map(job -> " in " + job).orElse(""));
    }

    /** Names the Slurm job that this process is in, whatever started it there. */
    static Optional<String> slurmJob(Variables variables) {
        return named("Slurm job ", variables, "SLURM_JOB_ID");
    }

    private static Optional<String> named(String kind, Variables variables, String variable) {
        return Optional.ofNullable(variables.text(variable)).map(id -> kind + id.strip());
    }

    /** The proxies of all hosts report to one port of mpiexec. */
    private static Optional<String> hydraJob() {
        return hydraProxy()
                .flatMap(proxy -> proxy.info().commandLine())
                .map(Pattern.compile("--control-port (\\S+)")::matcher)
                .filter(Matcher::find)
                .map(port -> "MPICH job " + port.group(1));
    }

    /** A pod's host name is its Job's name and its index, unless it uses the network, and so the name, of its node. */
    private static Optional<String> kubernetesJob(Variables variables) {
        String suffix = "-" + variables.text(KUBERNETES.rankVariable);
        return named("Kubernetes Job ", variables, "HOSTNAME")
                .filter(pod -> pod.endsWith(suffix) && !usesHostNetwork())
                .map(pod -> pod.substring(0, pod.length() - suffix.length()));
    }

    private static boolean usesHostNetwork() {
        try {
            return Files.readString(Path.of("/etc/hosts"), ISO_8859_1)
                    .startsWith("# Kubernetes-managed hosts file (host network)");
        } catch (IOException absent) {
            return false;
        }
    }

    /**
     * Returns text that a job's ranks on this host share with no other job. Process numbers soon come round again,
     * so for MPI it includes a port that the launcher listens on.
     */
    Optional<String> localJobIdentity(Variables variables) {
        return switch (this) {
            case OPEN_MPI -> identity(variables, "PMIX_NAMESPACE", "PMIX_SERVER_URI2");
            case MPICH ->
                hydraProxy()
                        .map(proxy ->
                                proxy.pid() + " " + proxy.info().commandLine().orElse(""));
            case SLURM ->
                identity(variables, "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT", "SLURM_CLUSTER_NAME");
            case PMI, PMIX, KUBERNETES -> Optional.empty();
        };
    }

    private static Optional<String> identity(Variables variables, String... names) {
        return variables.has(names[0])
                ? Optional.of(Stream.of(names).map(variables::text).toList().toString())
                : Optional.empty();
    }

    /** No variable names an mpiexec job, but one proxy on each host starts its ranks, perhaps through scripts. */
    private static Optional<ProcessHandle> hydraProxy() {
        return Stream.iterate(
                        ProcessHandle.current().parent(), Optional::isPresent, up -> up.flatMap(ProcessHandle::parent))
                .flatMap(Optional::stream)
                .filter(process -> process.info().command().orElse("").endsWith("pmi_proxy"))
                .findFirst();
    }
}
