package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.assertTalked;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.PendingConnections;
import io.rankwire.jobs.programs.Hello;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Connections to rank 0 and its store that never prove themselves. */
@EnabledOnOs(OS.LINUX)
class FloodTest {
    private static final int FLOOD = 2000;

    @AutoClose
    final Job job = Job.tcp(2);

    private final Deque<Socket> strays = new ArrayDeque<>();
    private Running leader;
    private List<InetSocketAddress> listeners;

    @BeforeEach
    void startRankZero() {
        leader = job.start(0, Hello.class);
        new Proc(leader).awaitListening();
        listeners = new Proc(leader).listeners();
        assertThat(listeners).hasSize(2);
    }

    @AfterEach
    void hangUp() throws IOException {
        for (Socket stray : strays) {
            stray.close();
        }
    }

    private Socket call(InetSocketAddress listener) throws IOException {
        strays.add(new Socket(listener.getAddress(), listener.getPort()));
        return strays.getLast();
    }

    @Test
    void aFloodTakesFewDescriptorsAndShutsNobodyOut() throws IOException {
        Proc process = new Proc(leader);
        int before = process.openFiles().size();
        while (strays.size() < FLOOD) {
            call(listeners.get(strays.size() % 2));
        }
        // The oldest are pushed out, long before their time is up.
        for (Socket oldest : strays.stream().limit(FLOOD / 2).toList()) {
            oldest.setSoTimeout(5000);
            assertThat(oldest.getInputStream().read()).isEqualTo(-1);
        }
        assertThat(process.openFiles().size() - before).isLessThan(3 * PendingConnections.SPARE_PLACES);

        Running follower = job.start(1, Hello.class);
        CompletableFuture<?> joined = CompletableFuture.runAsync(() -> follower.awaitOutput("^joined"));
        try {
            for (int turn = 0; !joined.isDone(); turn++) {
                call(listeners.get(turn % 2));
                strays.removeFirst().close();
            }
        } catch (IOException e) {
            // The job may have ended already.
        }
        assertTalked(List.of(leader, follower));
    }

    @Test
    void theTimeLimitIsForTheWholeHandshake() throws IOException {
        Socket toStore = call(new InetSocketAddress(listeners.getFirst().getAddress(), job.port()));
        Socket toRank = call(listeners.get(listeners.getFirst().getPort() == job.port() ? 1 : 0));
        Duration limit = Duration.ofNanos(PendingConnections.LIMIT_NANOS);

        Proc.pause(limit.minusSeconds(3));
        toStore.getOutputStream().write(new byte[] {0, (byte) 0xCE, (byte) 0xF7, (byte) 0x85, 0x3C, (byte) 0xF3});
        toStore.getOutputStream()
                .write(new Encoder().putBytes(StrangerTest.opening(17)).toBytes());
        toRank.getOutputStream()
                .write(new Encoder().putBytes(StrangerTest.opening(17)).toBytes());
        for (Socket stray : strays) {
            stray.setSoTimeout(7000);
            assertThat(stray.getInputStream().readAllBytes())
                    .as("the challenge")
                    .isNotEmpty();
        }
        assertTalked(List.of(leader, job.start(1, Hello.class)));
    }
}
