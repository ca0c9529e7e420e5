package io.rankwire.jobs;

import static io.rankwire.jobs.Hosts.Cable.FRONT;
import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.jobs.programs.NewGroup;
import io.rankwire.testing.Peers;
import io.rankwire.testing.Poll;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Whom the backend {@code gloo} lets in. The hosts are network namespaces, and the timeout stays at 10 minutes. */
@EnabledOnOs(OS.LINUX)
class GlooNetworkTest {
    private static final String FIX = "RANKWIRE_TRUSTED_NETWORK=true";

    @AutoClose
    final Hosts hosts = new Hosts();

    private static Job job(int size) {
        return new Job(size, "tcp://" + FRONT.addressOf(0) + ":29500").env("RANKWIRE_BACKEND", "gloo");
    }

    private Command java(Job job, int rank, int host) {
        return job.command(rank, hosts.on(host, RankJvm.command(Hello.class)));
    }

    private Command python(Job job, int rank, int host, String more) {
        String program = """
                import os, torch, torch.distributed as dist
                dist.init_process_group("gloo", os.environ["RANKWIRE_INIT_METHOD"],
                                        rank=int(os.environ["RANK"]), world_size=int(os.environ["WORLD_SIZE"]))
                """ + more;
        return job.command(rank, hosts.on(host, List.of(Peers.python(), "-c", program)))
                .env("GLOO_SOCKET_IFNAME", FRONT.device);
    }

    private void awaitListeners(int count) {
        Poll.until(
                "host 0 has " + count + " listeners", () -> listeners().lines().count() == count);
    }

    private String listeners() {
        List<Object> words = hosts.on(0, List.of("ss", "-Hltn"));
        return Command.of(words.getFirst(), words.stream().skip(1).toArray())
                .run()
                .assertSuccess()
                .out();
    }

    @Test
    void twoHostsNeedATrustedNetworkAndEveryJavaRankSaysSo() {
        try (Job job = job(3)) {
            List<Running> near = List.of(job.start(java(job, 0, 0)), job.start(java(job, 1, 0)));
            awaitListeners(4);
            assertThat(errorOf(job.start(java(job, 2, 1)))).contains("the store is on another host", FIX);
            near.forEach(rank -> assertThat(errorOf(rank)).contains(FRONT.addressOf(1), FIX));
        }
        try (Job job = job(2).env("RANKWIRE_TRUSTED_NETWORK", "true")) {
            assertTalked(List.of(job.start(java(job, 0, 0)), job.start(java(job, 1, 1))));
        }
    }

    @Test
    void aRankThatTrustsTheNetworkHearsOfOneThatDoesNot() {
        try (Job job = job(2)) {
            Running trusting = job.start(java(job, 0, 0).env("RANKWIRE_TRUSTED_NETWORK", "true"));
            awaitListeners(2);
            assertThat(errorOf(job.start(java(job, 1, 1)))).contains(FIX);
            assertThat(errorOf(trusting)).contains("rank 1 cannot start", FIX);
        }
    }

    @Test
    void aPyTorchRankOnAnotherHostIsTurnedAway() {
        try (Job job = job(2)) {
            job.start(python(job, 1, 1, ""));
            assertThat(errorOf(job.start(java(job, 0, 0)))).contains("called from another host", FIX);
        }
    }

    @Test
    void anInterfaceBeyondLoopbackIsRefused() {
        try (Job job = job(2).env("GLOO_SOCKET_IFNAME", FRONT.device)) {
            assertThat(errorOf(job.start(java(job, 0, 0)))).contains("listen on " + FRONT.addressOf(0), FIX);
        }
    }

    @Test
    void oneHostNeedsNoSettingWhicheverOfItsAddressesIsGiven() {
        try (Job job = job(3)) {
            List<Running> ranks = List.of(
                    job.start(job.command(0, hosts.on(0, RankJvm.command(NewGroup.class)))),
                    job.start(job.command(1, hosts.on(0, RankJvm.command(NewGroup.class)))));
            awaitListeners(4);
            assertThat(listeners().lines().filter(line -> !line.contains("127.0.0.1")))
                    .singleElement()
                    .asString()
                    .contains(FRONT.addressOf(0) + ":29500");
            Running python = job.start(python(job, 2, 0, "dist.barrier(dist.new_group([0, 1, 2]))"));
            ranks.forEach(rank -> rank.await().assertSuccess());
            python.await().assertSuccess();
        }
    }

    @Test
    void ranksOfTwoJobsDoNotMix() {
        try (Job job = job(2).env("SLURM_STEP_NUM_TASKS", 2).env("SLURM_STEP_ID", 0)) {
            List<Running> ranks = Stream.of(0, 1)
                    .map(rank -> job.start(
                            java(job, rank, 0).env("SLURM_PROCID", rank).env("SLURM_JOB_ID", 41 + rank)))
                    .toList();
            ranks.forEach(rank -> assertThat(errorOf(rank)).contains("41.0", "42.0", "a port or a file of its own"));
        }
    }
}
