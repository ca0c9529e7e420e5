package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two launchers on loopback, as two nodes. */
class MultiNodeTest {
    private final int port = Ports.free();

    @TempDir
    Path folder;

    /** Node 0 uses torchrun's spelling with dashes, and node 1 the one with underscores. */
    private Command node(int nodeRank, int ranksPerNode, Path program) {
        String flags = "--node-rank=%d --nproc-per-node %d --master-addr 127.0.0.1 --master-port %d"
                .formatted(nodeRank, ranksPerNode, port);
        String spelled = nodeRank == 0 ? flags : flags.replaceAll("\\b-\\b", "_");
        return rankwire(Stream.concat(Stream.of(("run --nnodes 2 " + spelled).split(" ")), Stream.of(program))
                .toArray());
    }

    @Test
    void theStoreOutlivesTheRanksOfNodeZero() {
        Path program = Sources.program(folder, """
                try (var store = connect()) {
                    if (rank == 0) store.set("note", "left by rank 0");
                    IO.println(Stream.of("WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_RANK", "RANKWIRE_TOKEN")
                            .map(System::getenv).toList() + " " + store.getString("note"));
                }
                """);
        try (Running first = node(0, 2, program).env("RANKWIRE_TOKEN", "ours").start()) {
            first.awaitOutput("^\\[0]");
            first.awaitOutput("^\\[1]");
            Result second =
                    node(1, 2, program).env("RANKWIRE_TOKEN", "ours").run().assertSuccess();
            assertThat(second.linesOf(2)).containsExactly("[4, 0, 2, 1, ours] left by rank 0");
            assertThat(second.linesOf(3)).containsExactly("[4, 1, 2, 1, ours] left by rank 0");
            assertThat(first.await().assertSuccess().linesOf(1)).containsExactly("[4, 1, 2, 0, ours] left by rank 0");
        }
    }

    @Test
    void aFailureStopsTheOtherNode() {
        Path program = Sources.program(folder, """
                if (rank == 1) throw new IllegalStateException("before any peer knew of me");
                await("never");
                """);
        try (Running second = node(1, 1, program).start()) {
            assertThat(node(0, 1, program).run().assertExitCode(1).err())
                    .contains("rankwire: on node 1, rank 1 failed", "before any peer knew of me");
            second.await().assertExitCode(1);
        }
    }

    @Test
    void nodesThatDisagreeBothSaySo() {
        Path program = Sources.program(folder, """
                IO.println("up");
                await("never");
                """);
        String complaint = "node 1 has --nnodes 2 --nproc-per-node 3, but another has --nnodes 2 --nproc-per-node 1";
        try (Running first = node(0, 1, program).start()) {
            first.awaitOutput("up");
            assertThat(node(1, 3, program).run().assertExitCode(2).err()).contains(complaint);
            assertThat(first.await().assertExitCode(1).err()).contains(complaint);
        }
    }

    @Test
    void launchersOfOtherJobsAreTurnedAwayAndTheJobCarriesOn() throws IOException {
        Path gate = folder.resolve("gate");
        Path program = Sources.program(folder, """
                IO.println("up");
                while (!Files.exists(Path.of(System.getenv("GATE")))) Thread.sleep(20);
                io.rankwire.Rankwire.init().close();
                """);
        IntFunction<Command> ours =
                node -> node(node, 1, program).env("RANKWIRE_JOB_ID", "ours").env("GATE", gate);
        try (Running first = ours.apply(0).start()) {
            assertThat(ours.apply(1)
                            .env("RANKWIRE_JOB_ID", "theirs")
                            .run()
                            .assertExitCode(2)
                            .err())
                    .contains("node 1 of job \"theirs\" cannot join: job \"ours\" meets at");
            Path home = Files.createDirectory(folder.resolve("another home"));
            assertThat(ours.apply(1).env("HOME", home).run().assertExitCode(2).err())
                    .contains("different token", home + "/.rankwire/token", "RANKWIRE_TOKEN");
            try (Running second = ours.apply(1).start()) {
                first.awaitOutput("up");
                second.awaitOutput("up");
                assertThat(ours.apply(1).run().assertExitCode(2).err()).contains("is already running");
                Files.createFile(gate);
                second.await().assertSuccess();
            }
            first.await().assertSuccess();
        }
    }
}
