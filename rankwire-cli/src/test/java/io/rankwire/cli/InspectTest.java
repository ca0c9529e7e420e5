package io.rankwire.cli;

import static io.rankwire.cli.Json.column;
import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import io.rankwire.internal.bootstrap.inspect.Inspection;
import io.rankwire.internal.bootstrap.inspect.RankLabel;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InspectTest {
    @TempDir
    Path folder;

    private static Command byHand(Object... args) {
        return Command.of(
                Path.of(System.getProperty("java.home"), "bin", "java"),
                Stream.concat(
                                Stream.of(
                                        "--enable-native-access=ALL-UNNAMED",
                                        "-XX:-UsePerfData",
                                        "-XX:TieredStopAtLevel=1",
                                        "-cp",
                                        System.getProperty("java.class.path"),
                                        Subjects.class.getName()),
                                Stream.of(args))
                        .toArray());
    }

    private static Command rank(int rank, int size, String initMethod) {
        return byHand("linger").env("RANK", rank).env("WORLD_SIZE", size).env("RANKWIRE_INIT_METHOD", initMethod);
    }

    private static long pid(Running process, int rank) {
        return Long.parseLong(process.awaitOutput("ready " + rank + " (\\d+)").group(1));
    }

    /** The limit is generous, so that a busy machine does not make a rank look frozen. */
    private static Command inspect(String flag, Object job) {
        return rankwire("inspect", flag, job, "--json", "--timeout", 20);
    }

    private static JsonNode ranks(Command inspect) {
        return Json.parse(inspect.run().assertSuccess().out()).get("ranks");
    }

    private static JsonNode ranksOnce(Running job, Predicate<JsonNode> condition) {
        long deadlineNanos = System.nanoTime() + Duration.ofSeconds(30).toNanos();
        while (true) {
            Result result = inspect("--pid", job.handle().pid()).run();
            JsonNode ranks = Json.parse(result.out()).path("ranks");
            if (result.exitCode() == 0 && condition.test(ranks)) {
                return ranks;
            }
            assertThat(System.nanoTime() - deadlineNanos)
                    .as("the job did not get there: %s", result)
                    .isNegative();
        }
    }

    @Test
    void showsALaunchedJobAndWhichRankIsFrozen() {
        try (Running job = Subjects.launch("linger", "-n", 3).start()) {
            long[] pids = {pid(job, 0), pid(job, 1), pid(job, 2)};

            JsonNode ranks =
                    ranksOnce(job, all -> column(all, "state").equals(List.of("running", "blocked", "blocked")));
            assertThat(column(ranks, "pid")).containsExactly("" + pids[0], "" + pids[1], "" + pids[2]);
            JsonNode wait = ranks.at("/1/waits/0");
            assertThat(wait.get("call").asText()).isEqualTo("recv(float32[4], src=0, tag=2)");
            assertThat(wait.get("site").asText()).startsWith("Subjects.java:");
            assertThat(wait.get("waitedMillis").asLong()).isPositive();
            assertThat(ranks.at("/1/waitsForRanks")).hasToString("[0]");
            assertThat(ranks.at("/1/unmatched")).hasToString("[{\"source\":0,\"message\":\"tag 7, float32[4]\"}]");
            assertThat(ranks.at("/1/recent/0").asText()).isEqualTo("recv(float32[4], src=0, tag=1)");
            assertThat(ranks.at("/0/peers/1"))
                    .hasToString(
                            "{\"rank\":1,\"transport\":\"shm\",\"bytesSent\":32,\"bytesReceived\":0,\"note\":\"\"}");

            Running.signal("STOP", pids[0]);
            Result table =
                    rankwire("inspect", "--pid", pids[2], "--timeout", 20).run().assertSuccess();
            assertThat(table.elapsed()).isLessThan(Duration.ofSeconds(15));
            assertThat(table.out())
                    .startsWith("Job of 3 ranks: ranks 1 and 2 blocked; rank 0 frozen\n")
                    .containsPattern("(?m)^0 +" + pids[0] + " +frozen .*kill -CONT " + pids[0])
                    .containsPattern("(?m)^1 +\\d+ +blocked +[\\d.]+ s +1 +0 B +32 B +shm +recv\\(float32")
                    .contains("unmatched  from rank 0: tag 7, float32[4]", "rank 0 by shm: sent 0 B, received 32 B");
        }
    }

    @Test
    void showsTheJavaRanksOfAGlooJob() {
        try (Running job =
                Subjects.launch("linger", "-n", 2, "--backend", "gloo").start()) {
            JsonNode ranks = ranksOnce(job, all -> column(all, "state").equals(List.of("running", "blocked")));
            assertThat(ranks.at("/1/waits/0/call").asText()).isEqualTo("recv(float32[4], src=0, tag=2)");
        }
    }

    @Test
    void followsAJobStartedByHandFromItsStartToADeath() throws IOException {
        String method = "tcp://127.0.0.1:" + Ports.free();
        String secret = "only-in-the-environment";
        try (Running second = rank(1, 3, method)
                .env("RANKWIRE_TOKEN", secret)
                .env("RANKWIRE_TRANSPORT", "tcp")
                .start()) {
            JsonNode alone = ranksOnce(second, _ -> true);
            assertThat(column(alone, "state")).containsExactly("unknown", "starting", "unknown");
            assertThat(alone.at("/1/note").asText()).isEqualTo("waits for the store at " + method);

            try (Running first =
                    rank(0, 3, method).env("RANKWIRE_TOKEN", secret).start()) {
                JsonNode two = ranksOnce(
                        second, all -> all.at("/1/waits/0/call").asText().equals("init(), for rank 2"));
                assertThat(column(two, "state")).containsExactly("starting", "starting", "unknown");

                try (Running third =
                        rank(2, 3, method).env("RANKWIRE_TOKEN", secret).start()) {
                    pid(first, 0);
                    pid(second, 1);
                    pid(third, 2);
                    InetSocketAddress address =
                            RankLabel.of(second.handle().pid()).getFirst().address();
                    assertThat(Inspection.ask(address, Inspection.ANY_LISTENER, secret, Duration.ofSeconds(20))
                                    .members())
                            .extracting(Inspection.Contact::pid)
                            .containsExactly(
                                    first.handle().pid(),
                                    second.handle().pid(),
                                    third.handle().pid());
                }
                JsonNode after =
                        ranksOnce(second, all -> all.at("/2/state").asText().equals("gone"));
                assertThat(after.at("/2/note").asText()).startsWith("died");
                assertThat(after.at("/1/peers/0/transport").asText()).isEqualTo("tcp");
                assertThat(after.toString()).doesNotContain(secret);
            }
        }
    }

    @Test
    void findsTheTokenInTheHomeOfARank() {
        try (Running rank = rank(0, 2, "tcp://127.0.0.1:" + Ports.free())
                .env("HOME", folder)
                .start()) {
            ranksOnce(rank, all -> all.at("/0/waits/0/call").asText().equals("init(), for rank 1"));
            assertThat(folder.resolve(".rankwire/token")).isRegularFile();
        }
    }

    /** One process holds all the ranks, and its token is an option, which no other process can read. */
    @Test
    void listsSeveralJobsAndDemandsTheirToken() {
        try (Running host = byHand("twoJobs", folder).start()) {
            host.awaitOutput("ready");
            Result listing =
                    rankwire("inspect", "--pid", host.handle().pid()).run().assertExitCode(1);
            assertThat(listing.err()).contains("2 jobs are running", "ranks 0-5", "ranks 0 and 1", "file://" + folder);
            String address = listing.err().replaceFirst("(?s).*?(\\S+:\\d+) +6 .*", "$1");

            JsonNode refused = ranks(inspect("--address", address).env("RANKWIRE_TOKEN", "a guess"));
            assertThat(column(refused, "state")).containsOnly("unknown");
            assertThat(refused.at("/0/note").asText()).contains("has a different token", "set RANKWIRE_TOKEN");

            Result table = rankwire("inspect", "--address", address, "--timeout", 20)
                    .env("RANKWIRE_TOKEN", Subjects.TOKEN)
                    .run()
                    .assertSuccess();
            assertThat(table.out())
                    .startsWith("Job of 6 ranks: ranks 0-5 running")
                    .contains("--rank R");
            assertThat(table.out().lines()).hasSize(11);
        }
    }

    /** Ranks without native access have no marker, and so are as good as on another host. */
    @Test
    void reachesUnmarkedRanksThroughOneAndGivesUpOnAFrozenOne() {
        String method = "tcp://127.0.0.1:" + Ports.free();
        try (Running first = rank(0, 2, method)
                        .env("JAVA_TOOL_OPTIONS", "-Dos.arch=other")
                        .start();
                Running second = rank(1, 2, method).start()) {
            pid(first, 0);
            pid(second, 1);
            assertThat(RankLabel.of(first.handle().pid())).isEmpty();
            JsonNode both = ranks(inspect("--pid", second.handle().pid()));
            assertThat(both.at("/0/state").asText()).isEqualTo("running");

            JsonNode one = ranks(rankwire(
                    "inspect", "--address", both.at("/0/address").asText(), "--rank", 1, "--json", "--timeout", 20));
            assertThat(column(one, "pid")).containsExactly("" + second.handle().pid());

            Running.signal("STOP", first.handle().pid());
            JsonNode frozen = ranks(rankwire("inspect", "--pid", second.handle().pid(), "--json", "--timeout", 2));
            assertThat(column(frozen, "state")).containsExactly("frozen", "blocked");
            assertThat(frozen.at("/0/note").asText()).startsWith("no answer within 2 s");
        }
    }

    @Test
    void saysWhenThereIsNoJob() throws IOException {
        try (Running idle = Command.of("sleep", 60).start();
                ServerSocket silent = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            assertThat(inspect("--pid", idle.handle().pid())
                            .run()
                            .assertExitCode(1)
                            .err())
                    .startsWith("rankwire: no job of yours is running in or under process");
            assertThat(rankwire("inspect", "--address", "127.0.0.1:" + silent.getLocalPort(), "--timeout", 0.1)
                            .run()
                            .assertExitCode(1)
                            .err())
                    .contains("no answer within 0.1 s");
            assertThat(inspect("--address", "nowhere").run().assertExitCode(2).err())
                    .contains("is not HOST:PORT");
        }
    }
}
