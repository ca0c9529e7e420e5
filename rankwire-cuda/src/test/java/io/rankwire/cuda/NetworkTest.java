package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** NCCL gets no chance to listen beyond loopback, unless the network is trusted. The double opens no sockets. */
class NetworkTest {
    private static final String FIX = "RANKWIRE_TRUSTED_NETWORK=true";
    private static final List<String> UNSET = List.of("env", "-u", "NCCL_SOCKET_IFNAME");

    @BeforeAll
    static void needDoubles() {
        Doubles.require();
    }

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Tensor t = Tensor.full(Device.cuda(world), DType.FLOAT32, 1, 1 << 18);
            world.allReduce(t, ReduceOp.SUM);
            world.sendRecv(t, 1 - world.rank(), t, 1 - world.rank());
            System.out.println("got " + t.getDouble(0) + " with " + Knob.NCCL_COLLECTIVES.get() + " by NCCL");
        }
    }

    /** Runs two ranks, each behind the words of a command that runs another. */
    private static List<String> run(int exitCode, List<String> first, List<String> second) {
        String port = Integer.toString(Ports.free());
        List<Child> children = new ArrayList<>();
        try {
            for (List<String> words : List.of(first, second)) {
                List<String> command = new ArrayList<>(words);
                command.addAll(Child.javaCommand(System.getProperty("java.class.path"), NetworkTest.class.getName()));
                children.add(new Child(
                        command,
                        Map.of(
                                "RANK", Integer.toString(children.size()),
                                "WORLD_SIZE", "2",
                                "MASTER_ADDR", "127.0.0.1",
                                "MASTER_PORT", port,
                                "RANKWIRE_BACKEND", "nccl")));
            }
            return children.stream()
                    .map(child -> child.assertExitCode(exitCode))
                    .toList();
        } finally {
            children.forEach(Child::close);
        }
    }

    @Test
    void oneHostDoesWithoutNcclUnlessItIsToldWhereToListen() {
        List<String> outputs = run(0, UNSET, List.of());
        assertThat(outputs).allSatisfy(output -> assertThat(output).contains("got 2.0 with 0 by NCCL"));
        assertThat(outputs.getFirst()).containsOnlyOnce("NCCL_SOCKET_IFNAME=lo");
        assertThat(run(0, List.of("env", "-u", "NCCL_SOCKET_IFNAME", FIX), List.of()))
                .allSatisfy(output -> assertThat(output).contains("got 2.0 with 1 by NCCL"));
    }

    @Test
    void anotherInterfaceIsRefused() {
        assertThat(run(1, List.of("env", "NCCL_SOCKET_IFNAME=^lo"), List.of("env", "NCCL_SOCKET_IFNAME=lo,eth")))
                .allSatisfy(output -> assertThat(output).contains("cannot start: NCCL_SOCKET_IFNAME is", FIX));
    }

    /** The hosts are network namespaces, which end with the first process. */
    @Test
    void severalHostsAreRefusedOnEveryRank() throws IOException, InterruptedException {
        String isolated = "PATH=$PATH:/usr/sbin:/sbin; exec unshare --net --pid --mount-proc --kill-child ";
        Process probe = new ProcessBuilder("sh", "-c", isolated + "ip link add end0 type veth peer name end1").start();
        assumeTrue(probe.waitFor() == 0, "cannot make network namespaces with a veth pair");
        String script = """
                RANK=1 unshare --net sh -c 'ip link add end1 type veth peer name end0 netns 1 &&
                    ip addr add 198.51.100.2/24 dev end1 && ip link set end1 up && exec "$@"' - "$@" &
                until ip addr add 198.51.100.1/24 dev end0 2>/dev/null; do sleep 0.05; done
                ip link set end0 up && ip link set lo up && RANK=0 "$@"
                wait $!
                """;
        List<String> command = new ArrayList<>(List.of("sh", "-c", isolated + "sh -c \"$0\" - \"$@\"", script));
        command.addAll(Child.javaCommand(System.getProperty("java.class.path"), NetworkTest.class.getName()));
        Map<String, String> variables = Map.of(
                "WORLD_SIZE", "2", "MASTER_ADDR", "198.51.100.1", "MASTER_PORT", "29500", "RANKWIRE_BACKEND", "nccl");
        assertThat(new Child(command, variables).assertExitCode(1))
                .contains("cannot start: rank 0 is on another host", "cannot start: rank 1 is on another host", FIX);
    }
}
