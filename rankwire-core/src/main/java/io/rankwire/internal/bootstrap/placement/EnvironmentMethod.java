package io.rankwire.internal.bootstrap.placement;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.PrivateFolder;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Variables;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What {@code env://} stands for: {@code MASTER_ADDR} and {@code MASTER_PORT}, or what a launcher offers instead. */
final class EnvironmentMethod {
    /** The ports of Slurm steps lie below torchrun's and below those that systems hand out. Their number is prime. */
    private static final int FIRST_SLURM_PORT = 20_000;

    private static final int SLURM_PORTS = 7001;

    /** Keeps the first steps of a job apart from those of the jobs that follow it. */
    private static final int PORTS_PER_JOB = 101;

    private static final Pattern HOST_RANGES = Pattern.compile("\\[([0-9]+)[0-9,-]*]");

    private final Placement placement;
    private final Variables variables;

    EnvironmentMethod(Placement placement, Variables variables) {
        this.placement = placement;
        this.variables = variables;
    }

    InitMethod find(boolean hostedByLauncher) {
        String host = masterAddress();
        Integer port = variables.integer("MASTER_PORT", 1, 65_535);
        if (host != null && port != null) {
            return new InitMethod.Tcp(host, port, hostedByLauncher);
        }
        LauncherKind launcher = placement.launcher();
        if (launcher != null && launcher.isOnOneHost(variables, placement.size())) {
            if (port != null) {
                return new InitMethod.Tcp("127.0.0.1", port, false);
            }
            Optional<String> job = launcher.localJobIdentity(variables);
            if (job.isPresent()) {
                return new InitMethod.File(fileOf(job.get()));
            }
            throw notSet(
                    "MASTER_PORT",
                    ", and nothing from " + launcher.title + " tells this job from others; set it to a free port");
        }
        if (launcher == LauncherKind.SLURM) {
            host = host != null ? host : firstSlurmHost();
            port = port != null ? port : slurmPort();
        }
        if (host == null || port == null) {
            throw notSet(host == null ? "MASTER_ADDR" : "MASTER_PORT", advice(launcher));
        }
        return new InitMethod.Tcp(host, port, false);
    }

    private IllegalArgumentException notSet(String variable, String advice) {
        return new IllegalArgumentException("rank " + placement.rank() + ": " + variable + " is not set" + advice);
    }

    private static String advice(@Nullable LauncherKind launcher) {
        if (launcher == null) {
            return "; set MASTER_ADDR and MASTER_PORT, or the option initMethod, or start the program with `rankwire run`";
        }
        String how = switch (launcher) {
            case OPEN_MPI -> ", as in: mpirun -x MASTER_ADDR=HOST -x MASTER_PORT=29500";
            case MPICH -> ", as in: mpiexec -genv MASTER_ADDR HOST -genv MASTER_PORT 29500";
            case KUBERNETES -> "; that host is JOB-0.SERVICE, given a headless Service as the pods' subdomain";
            case SLURM, PMI, PMIX -> "";
        };
        return ", and " + launcher.title + " does not say where rank 0 is; set MASTER_ADDR to rank 0's host and"
                + " MASTER_PORT to a free port there" + how;
    }

    private @Nullable String masterAddress() {
        String text = variables.text("MASTER_ADDR");
        if (text == null) {
            return null;
        }
        String bare = text.strip().replaceAll("^\\[|]$", "");
        if (!isHost(bare)) {
            throw Setting.malformed("MASTER_ADDR", text, "a host name or an address, with no scheme and no port");
        }
        return Kubeflow.masterAddress(bare, variables);
    }

    private static boolean isHost(String text) {
        return text.matches("[\\w.-]+") || Addresses.isLiteral(text);
    }

    /** Takes {@code rack1-n07} from {@code rack[1-2]-n[07-10,12],login}. */
    private @Nullable String firstSlurmHost() {
        String list = variables.text("SLURM_STEP_NODELIST");
        if (list == null) {
            return null;
        }
        if (placement.rank() == 0 && !"0".equals(variables.all().getOrDefault("SLURM_NODEID", "0"))) {
            throw notSet("MASTER_ADDR", ", and rank 0 is not on the first of " + list + "; set it to rank 0's host");
        }
        String first = HOST_RANGES.matcher(list.strip()).replaceAll("$1").replaceFirst(",.*", "");
        if (!isHost(first)) {
            throw Setting.malformed("SLURM_STEP_NODELIST", list, "a list such as node[07-10],gpu3; or set MASTER_ADDR");
        }
        return first;
    }

    private @Nullable Integer slurmPort() {
        try {
            long job = Long.parseLong(variables.all().getOrDefault("SLURM_JOB_ID", ""));
            long step = Long.parseLong(variables.all().getOrDefault("SLURM_STEP_ID", ""));
            return FIRST_SLURM_PORT + Math.floorMod(job * PORTS_PER_JOB + step, SLURM_PORTS);
        } catch (NumberFormatException absent) {
            return null;
        }
    }

    private Path fileOf(String job) {
        try {
            return PrivateFolder.locate()
                    .create()
                    .resolve(UUID.nameUUIDFromBytes(job.getBytes(UTF_8)).toString());
        } catch (IOException | UnsupportedOperationException e) {
            throw new Failure(
                    "rank " + placement.rank() + " has no folder in which to meet the others (" + e
                            + "); set MASTER_PORT to a free port, to meet there instead",
                    e);
        }
    }
}
