package io.rankwire.jobs;

import static io.rankwire.jobs.Hosts.Cable.BACK;
import static io.rankwire.jobs.Hosts.Cable.FRONT;
import static io.rankwire.jobs.Outcomes.assertTalked;
import static io.rankwire.jobs.Outcomes.errorOf;
import static io.rankwire.jobs.RankZeroEntry.TOKEN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.RankwireException;
import io.rankwire.cli.testing.Running;
import io.rankwire.internal.bootstrap.inspect.Inspection;
import io.rankwire.jobs.programs.BusyLink;
import io.rankwire.jobs.programs.Hello;
import io.rankwire.store.Store;
import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What somebody on the path between two hosts can see and do. A {@link Relay} on host 0 plays that part. */
@EnabledOnOs(OS.LINUX)
class EncryptionTest {
    private static final String MARKER = "a-marker-in-the-clear";

    /** Part of the tensor of twos that rank 1 sends, as {@link Relay#recorded} shows it. */
    private static final String TWOS = "\2\0\0\0".repeat(8);

    private static final Duration LIMIT = Duration.ofSeconds(30);

    @AutoClose
    final Hosts hosts = new Hosts();

    @TempDir
    Path folder;

    /** It calls from the address of the other cable, so that both ends see a peer that is not themselves. */
    private Relay relayTo(int port) throws Exception {
        return hosts.call(0, () -> new Relay(onHost0(port), InetAddress.ofLiteral(BACK.addressOf(0))));
    }

    private static InetSocketAddress onHost0(int port) {
        return new InetSocketAddress(InetAddress.ofLiteral(FRONT.addressOf(0)), port);
    }

    private static boolean hasSeen(Relay relay, String text) {
        return relay.recorded().stream().anyMatch(bytes -> bytes.contains(text));
    }

    private Job job() {
        return Job.file(2, folder)
                .env("RANKWIRE_NETWORK_INTERFACE", FRONT.device)
                .env("RANKWIRE_TOKEN", TOKEN)
                .env("RANKWIRE_JOB_ID", MARKER);
    }

    private Running start(Job job, int rank) {
        return job.start(job.command(rank, hosts.on(rank, RankJvm.command(Hello.class))));
    }

    private static int portOf(Running rank) {
        new Proc(rank).awaitListening();
        return new Proc(rank).listeners().getFirst().getPort();
    }

    private static TcpStore.Builder store(int port, boolean trustedNetwork) {
        return TcpStore.builder(FRONT.addressOf(0), port)
                .token(TOKEN)
                .trustedNetwork(trustedNetwork)
                .timeout(LIMIT);
    }

    @ParameterizedTest
    @CsvSource({"'', '', false", "true, false, false", "false, true, false", "true, true, true"})
    void ranksAreReadableOnlyIfBothTrustTheNetwork(String first, String second, boolean readable) throws Exception {
        try (Job job = job()) {
            Running leader = start(job.env("RANKWIRE_TRUSTED_NETWORK", first), 0);
            try (Relay relay = relayTo(portOf(leader));
                    Store store = Store.file(folder.resolve("store"), 3)) {
                relay.advertiseIn(store);
                assertTalked(List.of(leader, start(job.env("RANKWIRE_TRUSTED_NETWORK", second), 1)));
                assertThat(relay.recorded()).anyMatch(bytes -> bytes.length() > 400_000);
                assertThat(hasSeen(relay, TWOS)).as("a tensor is readable").isEqualTo(readable);
                assertThat(hasSeen(relay, MARKER)).as("start-up is readable").isEqualTo(readable);
            }
        }
    }

    @Test
    void aChangedByteOfATensorLosesThePeer() throws Exception {
        try (Job job = job()) {
            Running leader = start(job, 0);
            try (Relay relay = relayTo(portOf(leader));
                    Store store = Store.file(folder.resolve("store"), 3)) {
                relay.advertiseIn(store);
                relay.incrementCallersByte(200_000);
                Running follower = start(job, 1);
                assertThat(errorOf(leader)).contains("PeerLostException", "rank 1", "changed on their way");
                assertThat(errorOf(follower)).contains("PeerLostException", "rank 0");
            }
        }
    }

    @Test
    void anInspectionIsUnreadable() throws Exception {
        try (Job job = job();
                Relay relay = relayTo(portOf(start(job, 0)))) {
            Inspection answer =
                    hosts.call(1, () -> Inspection.ask(onHost0(relay.port()), Inspection.ANY_LISTENER, TOKEN, LIMIT));
            assertThat(hasSeen(relay, "RANKWIRE")).isTrue();
            assertThat(hasSeen(relay, answer.awaited())).as(answer.awaited()).isFalse();
            assertThat(hasSeen(relay, MARKER)).isFalse();
        }
    }

    @ParameterizedTest
    @CsvSource({"false, false, false", "true, false, false", "false, true, false", "true, true, true"})
    void aStoreIsReadableOnlyIfBothEndsTrustTheNetwork(boolean server, boolean client, boolean readable)
            throws Exception {
        try (TcpStore host = hosts.call(0, store(0, server)::host);
                Relay relay = relayTo(host.port());
                TcpStore guest = hosts.call(1, store(relay.port(), client)::connect)) {
            String value = MARKER.repeat(100_000);
            guest.set("key", value);
            assertThat(guest.getString("key").equals(value)).isTrue();
            assertThat(hasSeen(relay, MARKER)).isEqualTo(readable);
        }
    }

    @Test
    void aChangedByteOfAValueLosesTheStore() throws Exception {
        try (TcpStore host = hosts.call(0, store(0, false)::host);
                Relay relay = relayTo(host.port())) {
            relay.incrementCallersByte(50_000);
            try (TcpStore guest = hosts.call(1, store(relay.port(), false)::connect)) {
                assertThatThrownBy(() -> guest.set("key", new byte[100_000]))
                        .isExactlyInstanceOf(RankwireException.class)
                        .hasMessageContaining("lost the store");
                assertThat(host.tryGet("key")).isEmpty();
            }
        }
    }

    /** The JDK changes keys every 128 GiB, unless it is told otherwise. */
    @Test
    void aBusyLinkOutlivesKeyUpdates() throws IOException {
        Path properties = Files.writeString(
                folder.resolve("java.security"), "jdk.tls.keyLimits=AES/GCM/NoPadding KeyUpdate 2^20\n");
        List<Object> command = RankJvm.commandWith(
                List.of(RankJvm.NATIVE_ACCESS, "-Djava.security.properties=" + properties), BusyLink.class);
        try (Job job = job()) {
            assertTalked(List.of(
                    job.start(job.command(0, hosts.on(0, command))), job.start(job.command(1, hosts.on(1, command)))));
        }
    }

    private Running startWithout(String algorithms, Job job, int rank) throws IOException {
        Path policy = Files.writeString(
                Files.createTempFile(folder, "java", ".security"), "jdk.tls.disabledAlgorithms=" + algorithms);
        List<Object> command = RankJvm.commandWith(
                List.of(RankJvm.NATIVE_ACCESS, "-Djava.security.properties=" + policy), Hello.class);
        return job.start(job.command(rank, hosts.on(rank, command)));
    }

    @Test
    void aPolicyAgainstCurve25519IsNoObstacle() throws IOException {
        try (Job job = job()) {
            assertTalked(List.of(startWithout("x25519, ed25519", job, 0), startWithout("x25519, ed25519", job, 1)));
        }
    }

    @ParameterizedTest
    @CsvSource({"false, TLSv1.3", "true, 'x25519, secp256r1'"})
    void aRuntimeThatCannotEncryptSaysSo(boolean atAStore, String algorithms) throws IOException {
        try (Job job = atAStore ? new Job(2, "tcp://" + FRONT.addressOf(0) + ":29500") : job()) {
            Running leader = startWithout(algorithms, job, 0);
            assertThat(errorOf(startWithout(algorithms, job, 1)))
                    .contains("cannot encrypt", "jdk.tls.disabledAlgorithms", "RANKWIRE_TRUSTED_NETWORK=true");
            start(job, 1);
            leader.awaitOutput("turned away, because this Java runtime cannot encrypt.*RANKWIRE_TRUSTED_NETWORK");
        }
    }

    @Test
    void moreCallersThanMayBePendingAllGetIn() throws Exception {
        int callers = 400;
        try (Job job = job();
                TcpStore host = hosts.call(0, store(0, false)::host)) {
            InetSocketAddress rank = onHost0(portOf(start(job, 0)));
            CyclicBarrier together = new CyclicBarrier(callers);
            Callable<Long> caller = () -> {
                together.await();
                try (TcpStore guest = store(host.port(), false).connect()) {
                    together.await();
                    return guest.add(
                            "ranks",
                            Inspection.ask(rank, Inspection.ANY_LISTENER, TOKEN, LIMIT)
                                    .worldSize());
                }
            };
            try (ExecutorService threads = Executors.newCachedThreadPool()) {
                List<Callable<Long>> all = Collections.nCopies(callers, caller);
                for (Future<Long> call : hosts.call(1, () -> threads.invokeAll(all, 1, TimeUnit.MINUTES))) {
                    assertThat(call.get()).isPositive();
                }
            }
            assertThat(host.add("ranks", 0)).isEqualTo(2L * callers);
        }
    }
}
