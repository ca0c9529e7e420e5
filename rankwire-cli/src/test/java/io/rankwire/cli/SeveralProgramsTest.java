package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.testing.Peers;
import io.rankwire.testing.Ports;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs of the form {@code a : b}, and ranks that are not JVMs. */
class SeveralProgramsTest {
    @TempDir
    Path folder;

    private Command run(String words) {
        return rankwire((Object[]) ("run " + words).split(" ")).in(folder);
    }

    @Test
    void eachProgramGetsItsOwnRanksOptionsAndArguments() {
        String source = "void main(String[] args) { IO.println(\"%s \" + System.getProperty(\"x\") + List.of(args)); }";
        Sources.file(folder, "a/Same.java", source.formatted("a"));
        Sources.file(folder, "b/Same.java", source.formatted("b"));
        Sources.file(folder, "show", "echo $RANK/$WORLD_SIZE $PYTHONUNBUFFERED $OMP_NUM_THREADS \"$@\"");
        Result result = run("-J-Dx=1 a/Same.java \\: :: : -n 2 sh show -n \\\\: @show : b/Same.java a:b")
                .env("OMP_NUM_THREADS", 7)
                .run()
                .assertSuccess();
        assertThat(result.out().lines())
                .containsExactlyInAnyOrder(
                        "[0] a 1[:, ::]", "[1] 1/4 1 7 -n \\: @show", "[2] 2/4 1 7 -n \\: @show", "[3] b null[a:b]");
    }

    @Test
    void aCommandThatFailsStopsTheOthers() {
        try (Running job = run("sleep 100 : false").start()) {
            assertThat(job.await().assertExitCode(1).err()).contains("rankwire: rank 1 failed with exit code 1");
            job.assertAllEndWithin(Duration.ofSeconds(5));
        }
    }

    @Test
    void aNodeNeedsOnlyTheProgramsOfItsOwnRanks() {
        String nodes = "--nnodes 2 --nproc-per-node 2 --master-addr 127.0.0.1 --master-port " + Ports.free();
        try (Running first = run(nodes + " -n 3 echo a : absent").start()) {
            Result second =
                    run(nodes + " --node-rank 1 -n 3 echo a : echo b").run().assertSuccess();
            assertThat(second.out().lines()).containsExactlyInAnyOrder("[2] a", "[3] b");
            assertThat(first.await().assertSuccess().out().lines()).containsExactlyInAnyOrder("[0] a", "[1] a");
        }
    }

    @Test
    void glooAndNcclStayOnLoopbackAndRanksKnowThatTheStoreHasAToken() {
        Sources.file(
                folder, "show", "echo $GLOO_SOCKET_IFNAME $NCCL_SOCKET_IFNAME $MASTER_PORT $RANKWIRE_TOKEN_STORE_PORT");
        Result result = run("--backend nccl sh show")
                .env("RANKWIRE_TOKEN", "ours")
                .run()
                .assertSuccess();
        assertThat(result.linesOf(0)).singleElement().asString().matches("(lo0?) \\1 (\\d+) \\2");
    }

    @Test
    void pyTorchRanksMeetAtTheLaunchersStore() {
        Sources.file(folder, "sum.py", """
                import os, sys, torch, torch.distributed as dist
                dist.init_process_group("gloo")
                total = torch.tensor(int(sys.argv[1]))
                dist.all_reduce(total)
                print(total.item(), os.environ["GLOO_SOCKET_IFNAME"][:2])
                dist.destroy_process_group()
                """);
        Path python = Peers.python();
        Result result = rankwire("run", "--backend", "gloo", python, "sum.py", 3, ":", python, "sum.py", 4)
                .in(folder)
                .run()
                .assertSuccess();
        assertThat(result.out().lines()).contains("[0] 7 lo", "[1] 7 lo");
    }

    @Test
    void aStoreThatPyTorchMustUseLeavesLoopbackOnlyOnATrustedNetwork() {
        // The address is reserved for documentation, so no machine can listen on it.
        Command job = run("--backend gloo --master-addr 192.0.2.1 true").env("RANKWIRE_TOKEN", "ours");
        assertThat(job.run().assertExitCode(2).err()).contains("store at 192.0.2.1", "RANKWIRE_TRUSTED_NETWORK=true");
        assertThat(job.env("RANKWIRE_TRUSTED_NETWORK", " True")
                        .run()
                        .assertExitCode(2)
                        .err())
                .contains("not an address of this machine")
                .doesNotContain("RANKWIRE_TRUSTED_NETWORK");
    }
}
