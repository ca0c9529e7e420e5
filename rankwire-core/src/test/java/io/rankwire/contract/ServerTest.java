package io.rankwire.contract;

import static io.rankwire.DType.FLOAT64;
import static io.rankwire.DType.INT32;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DeadlockException;
import io.rankwire.MismatchException;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Tensor;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Transport;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Clauses 15 and 16: views with a timeout, duplicates, and how reports name them. */
class ServerTest {
    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();
    private static final Duration SHORT = Duration.ofMillis(100);

    @Test
    void aViewWithoutATimeoutOutlastsTheGroupsAndStillSeesALoss() {
        Transport.LOCAL.run(2, options -> options.timeout(SHORT), world -> {
            ProcessGroup patient = world.withTimeout(FOREVER);
            if (world.rank() == 0) {
                List<Runnable> calls = List.of(
                        () -> world.send(number(1), 1),
                        () -> world.send(number(2), 1),
                        () -> world.send(number(3), 1),
                        () -> patient.broadcast(number(4), 0),
                        () -> patient.split(0, 0));
                recvNumber(patient, 1, 0);
                for (Runnable call : calls) {
                    Thread.sleep(SHORT.multipliedBy(2));
                    call.run();
                }
                return;
            }
            assertThatThrownBy(() -> world.recv(slot(), 0)).isInstanceOf(WaitTimeoutException.class);
            world.send(number(0), 0);
            assertThat(recvNumber(patient, 0, 0)).isEqualTo(1);
            assertThat(patient.irecvNew(0).toFuture().join().source()).isZero();
            Tensor slot = slot();
            patient.irecv(slot, 0);
            assertThat(slot.getLong(0)).isEqualTo(3);
            patient.broadcast(slot, 0);
            assertThat(slot.getLong(0)).isEqualTo(4);
            ProcessGroup made = patient.split(0, 0);
            assertThatThrownBy(() -> made.probe(0)).isInstanceOf(PeerLostException.class);
        });
    }

    @Test
    void aTimeoutDoesNotBlameTheOrderOfCallsOnAPeerThatMadeNone() {
        CountDownLatch timedOut = new CountDownLatch(1);
        Rankwire.runLocal(2, world -> {
            if (world.rank() == 0) {
                timedOut.await();
                return;
            }
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> world.withTimeout(Duration.ZERO))
                    .withMessageContaining("FOREVER");
            assertThatThrownBy(world.withTimeout(SHORT).duplicate("jobs")::barrier)
                    .isInstanceOf(WaitTimeoutException.class)
                    .hasMessageContaining("barrier() in group \"jobs\" [0,1] (collective #1) timed out after 0.1 s")
                    .hasMessageContaining("nor in any other wait")
                    .hasMessageNotContaining("order");
            timedOut.countDown();
        });
    }

    @OnEveryTransport
    void eachThreadMakesAndUsesItsOwnDuplicateInAnyOrder(Transport transport) {
        transport.run(
                3,
                world -> Threads.runAll(Thread.ofPlatform(), 4, thread -> {
                    for (int again = 0; again < 2; again++) {
                        try (ProcessGroup own = world.duplicate("request-" + thread)) {
                            for (int i = 0; i < 20; i++) {
                                Tensor sum = number(thread + i);
                                own.allReduce(sum, SUM);
                                assertThat(sum.getLong(0)).isEqualTo(3L * (thread + i));
                            }
                        }
                    }
                }));
    }

    @Test
    void aDeadlockBetweenGroupsOfTheSameRanksTellsThemApart() {
        Transport.LOCAL.run(4, world -> {
            List<ProcessGroup> groups = world.rank() < 2
                    ? List.of(
                            world.newGroup(0, 1).orElseThrow(),
                            world.newGroup(0, 1).orElseThrow())
                    : Stream.of("a", "b")
                            .map(world.newGroup(2, 3).orElseThrow()::duplicate)
                            .toList();
            assertThatThrownBy(groups.get(world.rank() % 2)::barrier)
                    .isInstanceOf(DeadlockException.class)
                    .hasMessageContainingAll(
                            world.rank() < 2
                                    ? new String[] {
                                        "rank 1  barrier() in group [0,1] #2 (collective #1)",
                                        "Hint: rank 1 is not in barrier (collective #1 of group [0,1])"
                                    }
                                    : new String[] {
                                        "rank 2  barrier() in group \"a\" [2,3] (collective #1)",
                                        "rank 3  barrier() in group \"b\" [2,3] (collective #1)"
                                    });
        });
    }

    @Test
    void aCallInASubgroupIsWordedAlikeEverywhere() {
        Rankwire.runLocal(3, world -> {
            ProcessGroup pair = world.newGroup(0, 2).orElse(null);
            if (world.rank() == 0) {
                String call = "isend(float64[1,15], dst=1, tag=0) in group [0,2] (dst is world rank 2)";
                assertThat(pair.isend(Tensor.zeros(FLOAT64, 1, 15), 1)).hasToString(call + " done");
                assertThat(((Communicator) ((Supplier<?>) pair).get()).engine.history.describe())
                        .containsExactly(call);
            } else if (pair != null) {
                pair.recvNew(0);
            }
        });
    }

    @Test
    void aMismatchGivesEveryRanksLineAndBothItsNumbers() {
        Transport.LOCAL.run(10, world -> {
            for (int size : new int[] {3, 10}) {
                ProcessGroup group = world.newGroup(
                                IntStream.range(0, size).map(rank -> 9 - rank).toArray())
                        .orElse(null);
                if (group == null) {
                    continue;
                }
                int line = new Throwable().getStackTrace()[0].getLineNumber();
                Runnable odd = () -> group.broadcast(Tensor.zeros(INT32, 2), 1);
                Runnable usual = () -> group.broadcast(Tensor.zeros(INT32, 3), 1);
                assertThatThrownBy((group.rank() == 2 ? odd : usual)::run)
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContainingAll(
                                "(collective #1, root is world rank 8) failed",
                                "rank 2 (world rank 7) called broadcast(int32[2], root=1)",
                                "\n  rank 2 (world rank 7)  at ServerTest.java:" + (line + 1),
                                "8 and 9)  at ServerTest.java:" + (line + 2));
                group.barrier();
            }
        });
    }
}
