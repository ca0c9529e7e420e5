package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.store.Store;
import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs that are given no token. A second home stands for another user, or for a host that does not share the first. */
@EnabledOnOs(OS.LINUX)
class DefaultTokenTest {
    @TempDir
    Path folder;

    @TempDir
    Path home;

    @TempDir
    Path otherHome;

    private static String tokenFile(Path home) {
        return home.resolve(".rankwire/token").toString();
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "file"})
    void aRankWithAnotherTokenFailsWithTheFixAndTheJobCarriesOn(String scheme) {
        try (Job job = Job.by(scheme, 2, folder).env("HOME", home)) {
            Running leader = job.start(0, Hello.class);
            assertThat(errorOf(job.start(job.command(1, Hello.class).env("HOME", otherHome))))
                    .contains("different token", tokenFile(otherHome), "RANKWIRE_TOKEN");
            leader.awaitOutput("turned away .* has a different token");
            assertThat(errorOf(job.start(job.command(0, Hello.class).env("HOME", otherHome))))
                    .contains("rank 0 cannot start at " + job.address);
            assertTalked(List.of(leader, job.start(1, Hello.class)));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "file"})
    void rankZeroNamesTheOtherTokenAtItsTimeout(String scheme) {
        try (Job job = Job.by(scheme, 2, folder)) {
            job.env("HOME", otherHome).start(1, Hello.class).awaitOutput("starting");
            assertThat(errorOf(
                            job.env("HOME", home).env("RANKWIRE_TIMEOUT", "4s").start(0, Hello.class)))
                    .contains("gave up", "different token", tokenFile(home), "RANKWIRE_TOKEN");
        }
    }

    /** The store is open to all, as torchrun's is. */
    @Test
    void aForgedAddressIsNeverDialledAndWrecksNothing() throws IOException {
        try (TcpStore store = TcpStore.builder("127.0.0.1", 0).host();
                ServerSocketChannel trap = ServerSocketChannel.open();
                Job job = new Job(2, "tcp://127.0.0.1:" + store.port())) {
            trap.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                    .configureBlocking(false);
            job.env("MASTER_PORT", store.port()).env("TORCHELASTIC_USE_AGENT_STORE", "True");
            byte[] forged;
            try (Running earlier = job.start(0, Hello.class)) {
                byte[] entry = store.get(RankZeroEntry.KEY);
                int port = new Proc(earlier).listeners().getFirst().getPort();
                forged = RankZeroEntry.withPort(entry, port, trap.socket().getLocalPort());
            }
            store.set(RankZeroEntry.KEY, forged);
            Running follower = job.start(1, Hello.class);
            store.get("rankwire/0/probed");
            assertTalked(List.of(job.start(0, Hello.class), follower));
            assertThat(trap.accept()).isNull();
        }
    }

    @Test
    void rankZeroPutsItsAddressBack() {
        try (Job job = Job.file(2, folder);
                Store store = Store.file(folder.resolve("store"), 3)) {
            Running leader = job.start(0, Hello.class);
            store.get(RankZeroEntry.KEY);
            store.set(RankZeroEntry.KEY, "planted");
            assertTalked(List.of(leader, job.start(1, Hello.class)));
        }
    }

    @Test
    void aJobOnOneHostNeedsNoHomeAndStillHasASecret() throws IOException {
        Path notAFolder = Files.createFile(folder.resolve("home"));
        try (Job job = Job.tcp(2).env("HOME", notAFolder).env("JDK_JAVA_OPTIONS", "-Djava.io.tmpdir='" + home + "'")) {
            Running leader = job.start(0, Hello.class);
            Command elsewhere =
                    job.command(1, Hello.class).env("JDK_JAVA_OPTIONS", "-Djava.io.tmpdir='" + otherHome + "'");
            assertThat(errorOf(job.start(elsewhere)))
                    .contains("different token", tokenFile(notAFolder) + " cannot be made", "RANKWIRE_TOKEN");
            assertTalked(List.of(leader, job.start(1, Hello.class)));
        }
    }

    /** The ranks get a /dev/shm of their own. */
    @Test
    void aJobOnOneHostNeedsNoTemporaryFolderEither() throws IOException {
        String mount = "mount -t tmpfs none /dev/shm";
        Hosts.require(Command.of("unshare", "--mount", "sh", "-c", mount).run(), "cannot make a mount namespace");
        Path notAFolder = Files.createFile(folder.resolve("home"));
        String script = mount + " && { RANK=1 \"$@\" & \"$@\" && wait $! && ls /dev/shm/rankwire-jobs-*; }";
        List<Object> words = Stream.concat(
                        Stream.of("unshare", "--mount", "sh", "-c", script, "sh"),
                        RankJvm.command(Hello.class).stream())
                .toList();
        try (Job job =
                Job.tcp(2).env("HOME", notAFolder).env("JDK_JAVA_OPTIONS", "-Djava.io.tmpdir='" + notAFolder + "'")) {
            assertThat(job.command(0, words).run().assertSuccess().out().lines())
                    .contains("rank 0 of 2 talked", "rank 1 of 2 talked", "token");
        }
    }

    @Test
    void anAdmittedRankHearsOfTheRankThatWasTurnedAway() {
        try (Job job = Job.tcp(3).env("HOME", home)) {
            job.start(0, Hello.class);
            assertThat(errorOf(job.start(job.command(2, Hello.class).env("HOME", otherHome))))
                    .contains("different token");
            assertThat(errorOf(job.env("RANKWIRE_TIMEOUT", "2s").start(1, Hello.class)))
                    .contains("for rank 2 (rank 0 turned away a client at 127.0.0.1 that has a different token)");
        }
    }

    @Test
    void aStoreThatTheLauncherGaveATokenMustProveIt() {
        try (TcpStore open = TcpStore.builder("127.0.0.1", 0).host();
                Job job = new Job(2, "tcp://127.0.0.1:" + open.port())) {
            job.env("MASTER_PORT", open.port())
                    .env("TORCHELASTIC_USE_AGENT_STORE", "True")
                    .env("RANKWIRE_TOKEN_STORE_PORT", open.port());
            assertThat(job.startAll(Hello.class))
                    .allSatisfy(rank -> assertThat(errorOf(rank)).contains("has no token"));
        }
    }

    @Test
    void theCommandsOfRankwireRunUseTheUsersToken() {
        List<Object> words = RankJvm.command(Hello.class);
        Object[] args = Stream.concat(Stream.of("run", "-n", 2), words.stream()).toArray();
        Command.rankwire(args).env("HOME", home).run().assertSuccess();
        assertThat(Path.of(tokenFile(home))).isRegularFile();
    }

    @Test
    void ranksInOneProcessLeaveTheHomeAlone() throws IOException {
        Path program = Files.writeString(folder.resolve("Alone.java"), """
                void main() {
                    io.rankwire.Rankwire.init().close();
                    io.rankwire.Rankwire.runLocal(2, world -> world.barrier());
                }
                """);
        Command.java(program).env("HOME", home).run().assertSuccess();
        assertThat(home).isEmptyDirectory();
    }
}
