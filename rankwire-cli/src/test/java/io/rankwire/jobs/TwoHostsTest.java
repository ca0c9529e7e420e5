package io.rankwire.jobs;

import static io.rankwire.jobs.Hosts.Cable.BACK;
import static io.rankwire.jobs.Hosts.Cable.FRONT;
import static io.rankwire.jobs.Outcomes.SLACK;
import static io.rankwire.jobs.Outcomes.assertSurvived;
import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.errorOf;
import static io.rankwire.jobs.Outcomes.open;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.BusyLink;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.jobs.programs.Regrowing;
import io.rankwire.jobs.programs.Split;
import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Jobs that span two hosts, which are network namespaces. */
@EnabledOnOs(OS.LINUX)
class TwoHostsTest {
    private static final String ADDRESS = "tcp://" + FRONT.addressOf(0) + ":29500";

    @AutoClose
    final Hosts hosts = new Hosts();

    @TempDir
    Path folder;

    private Running start(Job job, int rank, int host, Class<?> program, Object... args) {
        return job.start(job.command(rank, hosts.on(host, RankJvm.command(program, args))));
    }

    private List<Running> startOneOnEach(Job job, Object... args) {
        return List.of(start(job, 0, 0, Hello.class, args), start(job, 1, 1, Hello.class, args));
    }

    @Test
    void ranksMixTransportsAndOutliveACutLink() {
        Duration heartbeatTimeout = Duration.ofSeconds(3);
        try (Job job = new Job(4, ADDRESS)) {
            job.env("RANKWIRE_TOKEN", "secret").env("RANKWIRE_HEARTBEAT_TIMEOUT", heartbeatTimeout);
            List<Running> ranks = Stream.of(0, 1, 2, 3)
                    .map(rank -> start(job, rank, rank / 2, Split.class))
                    .toList();
            for (int a = 0; a < 4; a++) {
                ranks.get(a).awaitOutput("running with the local rank " + a % 2);
                for (int b = 0; b < a; b++) {
                    assertThat(new Proc(ranks.get(a)).sharesMemoryWith(new Proc(ranks.get(b))))
                            .as("whether ranks %d and %d share memory", a, b)
                            .isEqualTo(a / 2 == b / 2);
                }
            }

            hosts.cut(FRONT);
            long cutMillis = System.currentTimeMillis();
            for (int rank = 0; rank < 4; rank++) {
                MatchResult loss = ranks.get(rank).awaitOutput("^lost rank (\\d) at (\\d+): (.*)\\n");
                assertThat(Integer.parseInt(loss.group(1)) / 2).as(loss.group()).isNotEqualTo(rank / 2);
                assertThat(loss.group(3)).contains("no heartbeat for 3 s", "the link to it is cut");
                assertThat(Duration.ofMillis(Long.parseLong(loss.group(2)) - cutMillis))
                        .isLessThan(heartbeatTimeout.plus(SLACK));
                assertSurvived(ranks.get(rank));
            }
        }
    }

    @Test
    void kubeflowsMasterIsReachedThoughItsAddressIsLocalhost() throws IOException {
        Path names = Files.writeString(folder.resolve("hosts"), FRONT.addressOf(0) + " train-master-0\n");
        try (Job job = new Job(2, "env://").env("JDK_JAVA_OPTIONS", "-Djdk.net.hosts.file=" + names)) {
            job.env("MASTER_PORT", 23456).env("MASTER_ADDR", "localhost").env("HOSTNAME", "train-master-0");
            Running master = start(job, 0, 0, Hello.class);
            job.env("MASTER_ADDR", "train-master-0").env("HOSTNAME", "train-worker-0");
            assertTalked(List.of(master, start(job, 1, 1, Hello.class)));
        }
    }

    @Test
    void aBusyLinkNeedsNoNativeAccess() {
        try (Job job = new Job(2, ADDRESS).env("RANKWIRE_TRUSTED_NETWORK", true)) {
            assertTalked(List.of(
                    job.start(job.command(0, hosts.on(0, RankJvm.withoutNativeAccess(BusyLink.class)))),
                    start(job, 1, 1, BusyLink.class)));
        }
    }

    @Test
    void aStoreWithoutATokenSpansHostsOnATrustedNetwork() throws Exception {
        try (TcpStore host =
                        hosts.call(0, TcpStore.builder(FRONT.addressOf(0), 0).trustedNetwork(true)::host);
                TcpStore guest = hosts.call(1, TcpStore.builder(FRONT.addressOf(0), host.port())::connect)) {
            guest.set("key", "value");
            assertThat(host.getString("key")).isEqualTo("value");
        }
    }

    @Test
    void aJobOnOneHostLoadsNoTls() {
        List<Object> command = RankJvm.commandWith(List.of(RankJvm.NATIVE_ACCESS, "-verbose:class"), Hello.class);
        try (Job job = new Job(2, ADDRESS).env("RANKWIRE_TRANSPORT", "tcp")) {
            for (Running rank : job.startAll(hosts.on(0, command))) {
                assertThat(rank.await().assertSuccess().out().lines())
                        .anyMatch(line -> line.contains("TcpEndpoint"))
                        .filteredOn(line -> line.contains("javax.net.ssl") || line.contains("Tls"))
                        .isEmpty();
            }
        }
    }

    @Test
    void theNamedInterfaceCarriesTheTraffic() {
        Path gate = folder.resolve("gate");
        try (Job job = new Job(2, ADDRESS).env("RANKWIRE_NETWORK_INTERFACE", BACK.device)) {
            List<Running> ranks = startOneOnEach(job, gate);
            awaitAll(ranks, "joined");
            assertThat(new Proc(ranks.get(1)).listeners())
                    .map(listener -> listener.getAddress().getHostAddress())
                    .containsExactly(BACK.addressOf(1));
            hosts.cut(FRONT);
            open(gate);
            assertTalked(ranks);
        }
    }

    @Test
    void aFileJoinsHostsOnceTheInterfaceIsNamed() {
        try (Job job = Job.file(2, folder)) {
            assertThat(errorOf(startOneOnEach(job).get(1)))
                    .contains("rank 0 is on another host, but listens on loopback", "RANKWIRE_NETWORK_INTERFACE");
        }
        try (Job job = Job.file(2, folder).env("RANKWIRE_NETWORK_INTERFACE", FRONT.addressOf(0))) {
            Running leader = start(job, 0, 0, Hello.class);
            job.env("RANKWIRE_NETWORK_INTERFACE", FRONT.device);
            assertTalked(List.of(leader, start(job, 1, 1, Hello.class)));
        }
    }

    @Test
    void aFileThatAJobOnAnotherHostGaveUpOnDoesNotBreakTheNext() {
        try (Job job = Job.file(2, folder).env("RANKWIRE_TIMEOUT", "200ms")) {
            assertThat(errorOf(start(job, 0, 0, Hello.class))).contains("for rank 1");
        }
        try (Job job = Job.file(2, folder)) {
            Running follower = start(job, 1, 1, Hello.class);
            new Proc(follower).awaitListening();
            assertTalked(List.of(start(job, 0, 1, Hello.class), follower));
        }
    }

    @Test
    void sharedMemoryCannotBeDemandedAcrossHosts() {
        try (Job job = new Job(2, ADDRESS).env("RANKWIRE_TRANSPORT", "shm")) {
            for (Running rank : startOneOnEach(job)) {
                assertThat(errorOf(rank)).contains("cannot share memory: they are on different hosts");
            }
        }
    }

    @Test
    void rankZeroMayBeGivenTheWildcardAddress() {
        try (Job job = new Job(2, "env://").env("MASTER_PORT", 23456)) {
            Running master = start(job.env("MASTER_ADDR", "0.0.0.0"), 0, 0, Hello.class);
            assertTalked(List.of(master, start(job.env("MASTER_ADDR", FRONT.addressOf(0)), 1, 1, Hello.class)));
        }
    }

    @Test
    void aGroupThatHasLostItsStoresHostIsToldAtOnceThatItCannotGrow() {
        try (Job job = new Job(2, ADDRESS)) {
            start(job, 0, 0, Regrowing.class);
            assertThat(errorOf(start(job, 1, 1, Regrowing.class)))
                    .contains("the lost rank 0 hosted the store", "file://");
        }
    }
}
