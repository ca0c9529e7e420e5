package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.awaitAll;
import static io.rankwire.jobs.Outcomes.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Running;
import io.rankwire.jobs.Hosts.Cable;
import io.rankwire.jobs.programs.Recovery;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** When the cable between two hosts is cut, the ranks of only one host finish as the job. */
@EnabledOnOs(OS.LINUX)
class SplitNetworkTest {
    @ParameterizedTest
    @CsvSource({"3, 1, 1", "4, 2, 0"})
    void oneSideGoesOn(int size, int onFirstHost, int winningHost) {
        try (Hosts hosts = new Hosts();
                Job job = new Job(size, "tcp://" + Cable.FRONT.addressOf(0) + ":29500")
                        .env("RANKWIRE_HEARTBEAT_TIMEOUT", "3s")) {
            List<Running> ranks = IntStream.range(0, size)
                    .mapToObj(rank -> job.start(
                            job.command(rank, hosts.on(rank < onFirstHost ? 0 : 1, RankJvm.command(Recovery.class)))))
                    .toList();
            awaitAll(ranks, "running");
            hosts.cut(Cable.FRONT);

            List<Integer> winners = IntStream.range(0, size)
                    .filter(rank -> (rank < onFirstHost ? 0 : 1) == winningHost)
                    .boxed()
                    .toList();
            for (int rank = 0; rank < size; rank++) {
                if (winners.contains(rank)) {
                    assertThat(ranks.get(rank).await().assertSuccess().out()).contains("finished in " + winners);
                } else {
                    assertThat(errorOf(ranks.get(rank))).contains("shrink() (shrink #1) failed", "may only be cut off");
                }
            }
        }
    }
}
