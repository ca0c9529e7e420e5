package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.store.Store;
import io.rankwire.testing.Peers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Java ranks on the default backend in PyTorch's jobs. Their timeout stays at 10 minutes. */
@EnabledOnOs(OS.LINUX)
class ForgottenBackendTest {
    /** Takes its place from the job's variables. */
    private static final String JOIN = """
            import os, torch.distributed as dist
            dist.init_process_group("gloo", os.environ.get("RANKWIRE_INIT_METHOD"),
                                    rank=int(os.environ["RANK"]), world_size=int(os.environ["WORLD_SIZE"]))
            """;

    private static final String FIX = "RANKWIRE_BACKEND=gloo";

    @TempDir
    Path folder;

    @Test
    void everyRankNamesTheOptionWhenPyTorchHostsTheStore() {
        try (Job job = Job.tcp(3).env("GLOO_SOCKET_IFNAME", "lo")) {
            job.start(job.command(0, List.of(Peers.python(), "-c", JOIN)));
            for (Running java : List.of(job.start(1, Hello.class), job.start(2, Hello.class))) {
                assertThat(errorOf(java)).contains("rank 0 speaks PyTorch's Gloo", FIX);
            }
        }
    }

    @Test
    void rankZeroNamesItUnderTheLauncher() {
        Command job = Command.rankwire(
                "run", "-n", 2, "-cp", RankJvm.CLASS_PATH, Hello.class.getName(), ":", Peers.python(), "-c", JOIN);
        assertThat(job.run().assertExitCode(1).err()).contains("rank 2 speaks PyTorch's Gloo", FIX);
    }

    @Test
    void aWholeGlooGroupInTheSameStoreIsAnotherWorld() {
        try (Job job = Job.file(2, folder);
                Store store = Store.file(folder.resolve("store"), 3)) {
            store.set("default_pg/0//cpu//0/0", "an address");
            store.set("default_pg/0//cpu//0/1", "another");
            Running first = job.start(0, Hello.class);
            new Proc(first).awaitListening();
            Proc.pause(Duration.ofSeconds(1));
            Outcomes.assertTalked(List.of(first, job.start(1, Hello.class)));
        }
    }
}
