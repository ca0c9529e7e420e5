package io.rankwire.cli.launch;

import static java.util.Objects.requireNonNull;

import io.rankwire.cli.launch.job.Debugging;
import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.Segment;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.cli.launch.program.Program;
import io.rankwire.cli.launch.rendezvous.Credentials;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The command line and the environment of each rank in one attempt. */
final class RankCommand {
    private final Job job;
    private final Topology topology;
    private final Map<Segment, Program> programs;
    private final Map<String, String> traceVariables;
    private final int storePort;
    private final Credentials credentials;
    private final int restarts;

    RankCommand(
            Job job,
            Topology topology,
            Map<Segment, Program> programs,
            Map<String, String> traceVariables,
            int storePort,
            Credentials credentials,
            int restarts) {
        this.job = job;
        this.topology = topology;
        this.programs = programs;
        this.traceVariables = traceVariables;
        this.storePort = storePort;
        this.credentials = credentials;
        this.restarts = restarts;
    }

    ProcessBuilder forRank(int rank, Path crashSocket) throws IOException {
        Segment segment = job.segmentOf(rank);
        List<String> command =
                new ArrayList<>(segment.isJava() ? jvm(segment, rank, crashSocket) : List.of(segment.program()));
        command.addAll(segment.arguments());
        ProcessBuilder builder = new ProcessBuilder(command);
        describeJob(builder.environment(), rank);
        setPyTorchDefaults(builder.environment(), segment);
        return builder.redirectInput(rank == readerOfInput() ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
    }

    /** A command's debugger, such as pdb, takes its orders from the standard input. */
    private int readerOfInput() {
        Debugging debugging = job.debugging();
        return debugging == null || job.segmentOf(debugging.rank()).isJava() ? 0 : debugging.rank();
    }

    private List<String> jvm(Segment segment, int rank, Path crashSocket) {
        Program program = requireNonNull(programs.get(segment));
        List<String> options = new ArrayList<>(segment.jvmOptions());
        Debugging debugging = job.debugging();
        if (debugging != null && debugging.rank() == rank) {
            options.add("-agentlib:jdwp=transport=dt_socket,server=y,suspend=y,address=127.0.0.1:" + debugging.port());
        }
        List<String> command = program.command(options);
        command.add(crashSocket.toString());
        command.add(Integer.toString(rank));
        command.add(program.mainClass());
        return command;
    }

    private void describeJob(Map<String, String> environment, int rank) {
        environment.putAll(job.environment());
        environment.putAll(traceVariables);
        environment.put("RANK", Integer.toString(rank));
        environment.put("WORLD_SIZE", Integer.toString(topology.worldSize()));
        environment.put("LOCAL_RANK", Integer.toString(topology.localRank(rank)));
        environment.put("LOCAL_WORLD_SIZE", Integer.toString(topology.ranksPerNode()));
        environment.put("GROUP_RANK", Integer.toString(topology.nodeRank()));
        environment.put("GROUP_WORLD_SIZE", Integer.toString(topology.nodes()));
        environment.put("ROLE_RANK", Integer.toString(rank));
        environment.put("ROLE_WORLD_SIZE", Integer.toString(topology.worldSize()));
        environment.put("MASTER_ADDR", topology.endpoint().host());
        environment.put("MASTER_PORT", Integer.toString(storePort));
        environment.put("TORCHELASTIC_USE_AGENT_STORE", "True");
        environment.put("TORCHELASTIC_RESTART_COUNT", Integer.toString(restarts));
        environment.put(
                "TORCHELASTIC_MAX_RESTARTS", Integer.toString(job.recovery().maxRestarts()));
        credentials.passTo(environment, storePort);
    }

    /** Sets what the user has not. */
    private void setPyTorchDefaults(Map<String, String> environment, Segment segment) throws IOException {
        if (topology.nodes() == 1 && (job.hasCommands() || job.usesGloo() || job.usesNccl())) {
            // Gloo would listen on whatever the host's name stands for, and NCCL on the host's network.
            NetworkInterface loopback = NetworkInterface.getByInetAddress(InetAddress.getLoopbackAddress());
            if (loopback != null && (job.hasCommands() || job.usesGloo())) {
                environment.putIfAbsent("GLOO_SOCKET_IFNAME", loopback.getName());
            }
            if (loopback != null && job.usesNccl()) {
                environment.putIfAbsent("NCCL_SOCKET_IFNAME", loopback.getName());
            }
        }
        if (!segment.isJava()) {
            // Python holds back what it writes to a pipe, and each PyTorch rank would start a thread for every core.
            int cores = Runtime.getRuntime().availableProcessors() / topology.ranksPerNode();
            environment.putIfAbsent("PYTHONUNBUFFERED", "1");
            environment.putIfAbsent("OMP_NUM_THREADS", Integer.toString(Math.max(1, cores)));
        }
    }
}
