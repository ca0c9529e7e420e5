package io.rankwire.contract;

import static io.rankwire.DType.FLOAT32;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.rankwire.PeerLostException;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.WaitTimeoutException;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.parallel.Execution;

/** Clauses 7, 12, 14 and 17: every wait has the group's timeout. */
class TimeoutTest {
    /** It limits start-up too, and a dozen JVMs may start at once on two busy cores. */
    private static final Duration TIMEOUT = Duration.ofSeconds(8);

    private static final Tuning IMPATIENT = options -> options.timeout(TIMEOUT).unmatchedBudget(0);

    @OnEveryTransport
    @Execution(CONCURRENT)
    void everyKindOfWaitTimesOutAndHarmsNothing(Transport transport) {
        Cue timedOut = new Cue();
        transport.run(2, IMPATIENT, world -> {
            if (world.rank() == 0) {
                timedOut.await();
                for (int tag = 1; tag <= 3; tag++) {
                    world.send(number(tag), 1, tag);
                }
                assertThat(recvNumber(world, 1, 4)).isEqualTo(5);
                return;
            }
            Tensor withdrawn = slot();
            Tensor awaited = slot();
            Tensor unsent = number(4);
            Request request = world.irecv(awaited, 0, 2);
            List<ThrowingCallable> waits = List.of(
                    () -> world.recv(withdrawn, 0, 1),
                    request::await,
                    () -> Request.awaitAll(request),
                    () -> Request.awaitAny(request),
                    () -> awaited.getLong(0),
                    () -> world.probe(0, 3),
                    () -> world.send(unsent, 0, 4));
            Threads.runAll(Thread.ofPlatform(), waits.size(), i -> {
                long start = System.nanoTime();
                assertThatThrownBy(waits.get(i)).isInstanceOf(WaitTimeoutException.class);
                assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(TIMEOUT);
            });
            timedOut.give();
            assertThat(recvNumber(world, 0, 1)).isEqualTo(1);
            assertThat(withdrawn.getLong(0)).isEqualTo(-1);
            assertThat(awaited.getLong(0)).isEqualTo(2);
            assertThat(recvNumber(world, 0, 3)).isEqualTo(3);
            world.send(unsent.fill(5), 0, 4);
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aTimeoutCarriesTheReport(Transport transport) {
        Cue timedOut = new Cue();
        transport.run(2, IMPATIENT, world -> {
            if (world.rank() == 0) {
                world.isend(Tensor.zeros(FLOAT32, 2, 3), 1, 41);
                timedOut.await();
                return;
            }
            assertThatThrownBy(() -> world.recv(Tensor.zeros(FLOAT32, 2, 3), 0, 14))
                    .isInstanceOf(WaitTimeoutException.class)
                    .hasMessageContainingAll(
                            "recv(", "float32[2,3]", "src=0", "tag=14", "TimeoutTest.java:", "0 -> 1", "41", "Hint");
            world.recvNew(0, 41);
            timedOut.give();
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aLimitOverridesTheTimeout(Transport transport) {
        transport.run(2, IMPATIENT, world -> {
            if (world.rank() == 0) {
                Thread.sleep(TIMEOUT.plusSeconds(1));
                world.send(number(1), 1);
            } else {
                assertThat(world.irecv(slot(), 0).await(Duration.ofSeconds(Long.MAX_VALUE)))
                        .isTrue();
            }
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void closingGivesUpOnAReceiverThatNeverAsksAndThrows(Transport transport) {
        Cue closed = new Cue();
        transport.run(2, IMPATIENT, world -> {
            if (world.rank() == 0) {
                world.isend(Noise.blank(LARGE), 1, 4713);
                assertThatThrownBy(world::close)
                        .isInstanceOf(WaitTimeoutException.class)
                        .hasMessageContainingAll("rank 0", "never received", "dst=1, tag=4713", "RANKWIRE_TIMEOUT");
                closed.give();
                return;
            }
            closed.await();
            assertThatThrownBy(() -> world.recvNew(0, 4713)).isInstanceOf(PeerLostException.class);
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aCollectiveThatTimesOutFailsOnEveryRankAndSoDoLaterOnes(Transport transport) {
        Cue timedOut = new Cue();
        Cue finished = new Cue(2);
        transport.run(2, IMPATIENT, world -> {
            if (world.rank() == 0) {
                assertThatThrownBy(world::barrier)
                        .isInstanceOf(WaitTimeoutException.class)
                        .hasMessageContaining("barrier");
                timedOut.give();
            }
            timedOut.await();
            world.sendRecv(number(1), next(world), slot(), next(world));
            for (int i = 0; i < 2; i++) {
                assertThatThrownBy(world::barrier).isInstanceOf(RankwireException.class);
            }
            finished.give();
            finished.await();
        });
    }
}
