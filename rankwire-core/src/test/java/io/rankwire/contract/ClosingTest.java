package io.rankwire.contract;

import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.MIB;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.rankwire.DType;
import io.rankwire.P2POp;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.RequestCancelledException;
import io.rankwire.Tensor;
import io.rankwire.testing.BetweenProcesses;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Job;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import io.rankwire.testing.Warnings;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clause 12: what a rank's close, exit or abort does. */
class ClosingTest {
    @OnEveryTransport
    void aClosingRankFailsHopelessReceivesAtOnceAndDeliversTheRestLater(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 0) {
                sendAllSizes(world);
            } else {
                receiveAllSizesOnceTheSenderCloses(world);
            }
        });
    }

    @BetweenProcesses
    void aJvmThatExitsWithoutClosingDoesTheSame(Transport transport) {
        try (Job job = Job.start(transport, 2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 0) {
                sendAllSizes(world);
                System.exit(0);
            }
            receiveAllSizesOnceTheSenderCloses(world);
        })) {
            job.awaitSuccess(1);
            assertThat(job.awaitExit(0)).isZero();
        }
    }

    private static void sendAllSizes(ProcessGroup world) {
        for (int size : SIZES) {
            world.isend(Noise.of(size, 1), 1, 1);
            world.isend(Noise.fill(Tensor.wrap(new byte[size]), 2), 1, 2);
        }
    }

    private static void receiveAllSizesOnceTheSenderCloses(ProcessGroup world) {
        assertThatThrownBy(() -> world.recv(slot(), 0, 3)).isInstanceOf(PeerLostException.class);
        for (int tag : List.of(2, 1)) {
            for (int size : SIZES) {
                Tensor tensor = Noise.blank(size);
                world.recv(tensor, 0, tag);
                Noise.check(tensor, tag);
            }
        }
    }

    @OnEveryTransport
    void closingFinishesMatchedReceivesAndCancelsTheRest(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 0) {
                world.send(Noise.fill(Tensor.wrap(new byte[32 * MIB]), 1), 1, 1);
                assertThatThrownBy(() -> world.probe(1)).isInstanceOf(PeerLostException.class);
                return;
            }
            Tensor tensor = Noise.blank(32 * MIB);
            Request unmatched = world.irecv(slot(), 0, 2);
            world.probe(0, 1);
            Request matched = world.irecv(tensor, 0, 1);
            world.close();
            assertThat(matched.await(Duration.ZERO)).isTrue();
            Noise.check(tensor, 1);
            assertThatThrownBy(unmatched::await).isInstanceOf(RequestCancelledException.class);
        });
    }

    @OnEveryTransport
    void ranksThatCloseWithUndeliverableSendsDoNotWaitForEachOther(Transport transport) {
        transport.run(3, options -> options.unmatchedBudget(0).timeout(Duration.ofDays(1)), world -> {
            Request send = world.isend(Noise.blank(LARGE), next(world));
            world.barrier();
            assertThatThrownBy(world::close)
                    .isInstanceOf(PeerLostException.class)
                    .hasMessageContaining("1 sent message never received");
            assertThatThrownBy(send::await).isInstanceOf(RankwireException.class);
        });
    }

    @OnEveryTransport
    void closingWakesAThreadThatWaits(Transport transport) {
        Cue woken = new Cue();
        transport.run(2, world -> {
            if (world.rank() == 0) {
                woken.await();
                return;
            }
            Helper waiter = Threads.start(() -> assertThatThrownBy(() -> world.recv(slot(), 0))
                    .isInstanceOfAny(RequestCancelledException.class, IllegalStateException.class));
            waiter.awaitAsleep();
            world.close();
            waiter.join();
            woken.give();
        });
    }

    @OnEveryTransport
    void closingWarnsOfMessagesNeverReceivedAndReceivesNeverMatched(Transport transport) {
        Cue closed = new Cue();
        transport.run(2, world -> {
            if (world.rank() == 0) {
                world.send(number(1), 1, 4711);
                nudge(world, 1);
                closed.await();
                return;
            }
            Warnings warnings = Warnings.fromNow();
            world.irecv(slot(), 0, 4712);
            awaitNudge(world, 0);
            world.close();
            closed.give();
            assertThat(warnings.containing("4711")).hasSize(1);
            assertThat(warnings.containing("4712")).hasSize(1);
        });
    }

    @OnEveryTransport
    void aTidyProgramGetsNoWarning(Transport transport) {
        transport.run(3, world -> {
            Warnings warnings = Warnings.fromNow();
            world.irecv(slot(), ANY_SOURCE, 1).cancel();
            world.isend(Noise.of(LARGE, 1), next(world));
            world.recv(Noise.blank(LARGE), previous(world));
            world.close();
            assertThat(warnings.containing("")).isEmpty();
        });
    }

    @OnEveryTransport
    void aClosedWorldRefusesEveryCallAndSoDoItsSubgroups(Transport transport) {
        transport.run(2, world -> {
            ProcessGroup subgroup = world.newGroup(1, 0).orElseThrow();
            world.close();
            world.close();
            assertClosed(world);
            assertClosed(subgroup);
        });
    }

    private static void assertClosed(ProcessGroup group) {
        List<ThrowingCallable> calls = List.of(
                () -> group.send(slot(), 0),
                () -> group.isend(slot(), 0),
                () -> group.recv(slot(), 0),
                () -> group.irecv(slot(), 0),
                () -> group.recvNew(0),
                () -> group.irecvNew(0),
                () -> group.probe(0),
                () -> group.tryProbe(0),
                () -> group.sendRecv(slot(), 0, slot(), 0),
                () -> group.batch(List.of(P2POp.send(slot(), 0))),
                group::barrier,
                () -> group.allReduceAsync(slot(), SUM),
                () -> group.newGroup(0, 1));
        assertThat(calls).allSatisfy(call -> assertThatIllegalStateException().isThrownBy(call));
    }

    @OnEveryTransport
    void anAbortDeliversNothingMoreAndGivesPeersTheCause(Transport transport) {
        Cue posted = new Cue();
        Cue aborted = new Cue();
        transport.run(2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 0) {
                List<Request> pending = List.of(world.isend(Noise.blank(LARGE), 1, 1), world.irecv(slot(), 1));
                posted.await();
                world.newGroup(0).orElseThrow().abort(new ArithmeticException("the loss is NaN"));
                aborted.give();
                for (Request request : pending) {
                    assertThatThrownBy(request::await).isInstanceOf(RankwireException.class);
                }
                assertThatIllegalStateException().isThrownBy(() -> world.send(slot(), 1));
                return;
            }
            Request receive = world.irecv(slot(), 0, 2);
            world.probe(0, 1);
            posted.give();
            aborted.await();
            assertThatThrownBy(receive::await)
                    .isInstanceOf(PeerLostException.class)
                    .hasMessageContainingAll("rank 0", "abort", "the loss is NaN");
            assertThatThrownBy(() -> world.recvNew(0, 1)).isInstanceOf(PeerLostException.class);
        });
    }

    @OnEveryTransport
    void closingASubgroupAffectsOnlyThatSubgroup(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            ProcessGroup closing = world.newGroup(1, 0).orElseThrow();
            ProcessGroup twin = world.newGroup(1, 0).orElseThrow();
            Request inWorld = world.irecv(slot(), next(world));
            Request inTwin = twin.irecv(slot(), next(twin));
            if (world.rank() == 0) {
                Request unmatched = closing.irecv(slot(), 0);
                closing.isend(Noise.of(LARGE, 1), 0, 1);
                closing.close();
                assertThatThrownBy(unmatched::await).isInstanceOf(RequestCancelledException.class);
                assertClosed(closing);
                world.barrier();
            } else {
                PeerLostException lost = catchThrowableOfType(PeerLostException.class, () -> closing.recv(slot(), 1));
                assertThat(lost.rank()).isEqualTo(1);
                assertThatThrownBy(closing::barrier).isInstanceOf(PeerLostException.class);
                world.barrier();
                Noise.check(closing.recvNew(1, 1).tensor(), 1);
            }
            world.send(number(1), next(world));
            twin.send(number(2), next(twin));
            Request.awaitAll(inWorld, inTwin);
        });
    }

    @OnEveryTransport
    void aSubgroupThatAPeerClosedBeforeItWasMadeHereIsKnownAsClosed(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                try (ProcessGroup group = world.newGroup(0, 1).orElseThrow()) {
                    group.send(number(5), 1);
                }
            }
            world.barrier();
            if (world.rank() == 1) {
                ProcessGroup group = world.newGroup(0, 1).orElseThrow();
                assertThat(recvNumber(group, 0, 0)).isEqualTo(5);
                assertThatThrownBy(() -> group.recv(slot(), 0)).isInstanceOf(PeerLostException.class);
            }
            world.barrier();
        });
    }

    @OnEveryTransport
    void aSendThatFailedUnnoticedFailsTheCloseButOneThatThrewDoesNot(Transport transport) {
        Cue posted = new Cue(2);
        transport.run(3, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 2) {
                posted.await();
                return;
            }
            Request send = world.isend(number(1), 2, 7);
            posted.give();
            Poll.until("the send to fail", send::isDone);
            if (world.rank() == 0) {
                assertThatThrownBy(world::close)
                        .isInstanceOf(PeerLostException.class)
                        .hasMessageContainingAll("dst=2, tag=7", "Rank 2");
            } else {
                assertThatThrownBy(send::await).isInstanceOf(PeerLostException.class);
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"false, 1", "true, 0"})
    void anExitThatLosesDataFailsUnlessTheProcessIsAFrameworks(boolean embedded, int exitCode) {
        Cue exiting = new Cue();
        Cue otherHookFinished = new Cue();
        try (Job job = Job.start(
                Transport.SHM, 2, options -> options.unmatchedBudget(0).embedded(embedded), world -> {
                    if (world.rank() == 1) {
                        exiting.await();
                        return;
                    }
                    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                        exiting.give();
                        LockSupport.parkNanos(Duration.ofMillis(700).toNanos());
                        otherHookFinished.give();
                    }));
                    world.isend(Noise.blank(LARGE), 1, 7);
                    System.exit(0);
                })) {
            assertThat(job.awaitExit(0)).isEqualTo(exitCode);
            assertThat(job.output(0)).contains("1 sent message never received");
            assertThat(otherHookFinished.isGiven()).isTrue();
        }
    }

    @BetweenProcesses
    void anAbortInTheMiddleOfALongMessageStillGivesItsCause(Transport transport) {
        transport.run(2, world -> {
            Tensor tensor = Tensor.wrap(ByteBuffer.allocateDirect(128 * MIB), DType.INT8, 128 * MIB);
            Tensor other = Tensor.wrap(new byte[32 * MIB]);
            if (world.rank() == 0) {
                world.irecv(other, 1);
                Request send = world.isend(tensor, 1);
                awaitNudge(world, 1);
                send.await(Duration.ofMillis(3));
                world.abort(new ArithmeticException("the loss is NaN"));
                return;
            }
            Request back = world.isend(other, 0);
            world.probe(0);
            world.irecv(tensor, 0);
            nudge(world, 0);
            assertThatThrownBy(() -> world.recv(slot(), 0, 1))
                    .isInstanceOf(PeerLostException.class)
                    .hasMessageContaining("the loss is NaN");
            Poll.until("the other send to end", back::isDone);
        });
    }
}
