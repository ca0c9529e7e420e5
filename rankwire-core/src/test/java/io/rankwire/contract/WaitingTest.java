package io.rankwire.contract;

import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ProcessGroup.ANY_TAG;
import static io.rankwire.contract.Steps.A_WHILE;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rankwire.MismatchException;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.RequestCancelledException;
import io.rankwire.Tensor;
import io.rankwire.WaitInterruptedException;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Clause 7: waits, their limits, interrupts and cancellation. */
class WaitingTest {
    @OnEveryTransport
    void anyNumberOfThreadsMayWaitAnyNumberOfTimes(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(number(1), 1, 6);
                return;
            }
            Request request = world.irecv(slot(), 0, ANY_TAG);
            List<Helper> waiters = Stream.of(Thread.ofPlatform(), Thread.ofVirtual(), Thread.ofPlatform())
                    .map(kind -> Threads.start(
                            kind, () -> assertThat(request.await().tag()).isEqualTo(6)))
                    .map(Helper::awaitAsleep)
                    .toList();
            nudge(world, 0);
            for (Helper waiter : waiters) {
                waiter.join();
            }
            assertThat(request.await().tag()).isEqualTo(6);
            assertThat(request.await(Duration.ZERO)).isTrue();
        });
    }

    @OnEveryTransport
    void aFailedRequestThrowsOnEveryWait(Transport transport) {
        transport.run(2, world -> {
            world.isend(Noise.blank(3), next(world));
            Request request = world.irecv(slot(), next(world));
            assertThatThrownBy(request::await).isInstanceOf(MismatchException.class);
            assertThatThrownBy(request::await).isInstanceOf(MismatchException.class);
            assertThatThrownBy(() -> request.await(A_WHILE)).isInstanceOf(MismatchException.class);
            assertThat(request.isDone()).isTrue();
        });
    }

    @OnEveryTransport
    void anExpiredOrInterruptedAwaitLeavesTheRequestLive(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            Tensor in = Noise.blank(LARGE);
            int me = world.rank();
            List<Request> requests =
                    List.of(world.isend(Noise.of(LARGE, me), next(world), 1), world.irecv(in, next(world), 2));
            for (Request request : requests) {
                assertThat(request.await(Duration.ZERO)).isFalse();
                assertThat(request.await(Duration.ofMillis(10))).isFalse();
                interruptIn(request::await);
                interruptIn(() -> request.await(Duration.ofDays(1)));
            }
            interruptIn(() -> Request.awaitAll(requests));
            interruptIn(() -> Request.awaitAny(requests));
            interruptIn(() -> in.getLong(0));
            world.barrier();

            world.send(Noise.of(LARGE, 2), next(world), 2);
            Noise.check(world.recvNew(next(world), 1).tensor(), next(world));
            Request.awaitAll(requests);
            Noise.check(in, 2);
        });
    }

    @OnEveryTransport
    void anInterruptedReceiveWithdraws(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(number(5), 1);
                return;
            }
            Tensor abandoned = slot();
            interruptIn(() -> world.recv(abandoned, 0));
            interruptIn(() -> world.recvNew(0));
            interruptIn(() -> world.probe(0));
            nudge(world, 0);
            assertThat(recvNumber(world, 0, 0)).isEqualTo(5);
            assertThat(abandoned.getLong(0)).isEqualTo(-1);
        });
    }

    /** An interrupt closes a JDK channel that the thread touches, which must not cost the rank its connections. */
    @OnEveryTransport
    void anInterruptedReceiveThatHasMatchedFinishes(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            for (int size : SIZES) {
                if (world.rank() == 0) {
                    world.send(Noise.of(size, size), 1);
                    continue;
                }
                Tensor tensor = Tensor.wrap(new byte[size]);
                world.probe(0);
                Thread.currentThread().interrupt();
                world.recv(tensor, 0);
                assertThat(Thread.interrupted()).isTrue();
                Noise.check(tensor, size);
            }
        });
    }

    @OnEveryTransport
    void anInterruptedSendFreesItsTensorAndNeverDeliversLaterValues(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            for (int size : SIZES) {
                if (world.rank() == 0) {
                    Tensor tensor = Noise.of(size, 1);
                    interruptIn(() -> world.send(tensor, 1));
                    Noise.fill(tensor, 2);
                    world.barrier();
                    world.send(Noise.of(size, 3), 1);
                } else {
                    world.barrier();
                    Noise.check(world.recvNew(0).tensor(), 3);
                }
            }
        });
    }

    @OnEveryTransport
    void aSendAndItsReceiveAgreeOnWhetherAnInterruptCutIt(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            Tensor tensor = Tensor.wrap(new byte[LARGE]);
            for (int round = 0; round < 20; round++) {
                if (world.rank() == 0) {
                    Noise.fill(tensor, round);
                    awaitNudge(world, 1);
                    Thread.currentThread().interrupt();
                    Throwable failure = catchThrowable(() -> world.send(tensor, 1));
                    assertThat(Thread.interrupted()).isTrue();
                    tensor.fill(0);
                    world.send(number(failure == null ? 1 : 0), 1, 1);
                    continue;
                }
                Request receive = world.irecv(tensor, 0);
                nudge(world, 0);
                if (recvNumber(world, 0, 1) == 1) {
                    Noise.check(tensor, round);
                } else {
                    receive.cancel();
                    assertThatThrownBy(receive::await).isInstanceOf(RankwireException.class);
                }
            }
        });
    }

    /** Interrupts a call once it sleeps, and checks what it throws and that the flag stays set. */
    private static void interruptIn(ThrowingCallable call) throws InterruptedException {
        Helper helper = Threads.start(() -> {
            assertThatThrownBy(call).isInstanceOf(WaitInterruptedException.class);
            assertThat(Thread.currentThread().isInterrupted()).isTrue();
        });
        helper.awaitAsleep().interrupt();
        helper.join();
    }

    @OnEveryTransport
    void aCancelledReceiveTakesNothing(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(number(5), 1);
                return;
            }
            Tensor abandoned = slot();
            Request request = world.irecv(abandoned, 0);
            Helper waiter = Threads.start(
                    () -> assertThatThrownBy(request::await).isInstanceOf(RequestCancelledException.class));
            waiter.awaitAsleep();
            assertThat(request.cancel()).isTrue();
            waiter.join();
            assertThat(request.isDone()).isTrue();
            assertThat(world.irecvNew(ANY_SOURCE, ANY_TAG).cancel()).isTrue();
            nudge(world, 0);
            assertThat(recvNumber(world, 0, 0)).isEqualTo(5);
            assertThat(abandoned.getLong(0)).isEqualTo(-1);
        });
    }

    @OnEveryTransport
    void nothingElseCanBeCancelled(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            Request send = world.isend(Noise.of(LARGE, 1), next(world));
            assertThat(send.cancel()).isFalse();
            Request barrier = world.barrierAsync();
            assertThat(barrier.cancel()).isFalse();
            world.probe(next(world));
            Tensor in = Noise.blank(LARGE);
            Request matched = world.irecv(in, next(world));
            assertThat(matched.cancel()).isFalse();
            Request.awaitAll(send, barrier, matched);
            assertThat(matched.cancel()).isFalse();
            Noise.check(in, 1);
        });
    }

    @OnEveryTransport
    void aCancelThatRacesWithTheMessageLosesNothing(Transport transport) {
        transport.run(2, world -> {
            for (int i = 0; i < 2_000; i++) {
                if (world.rank() == 0) {
                    awaitNudge(world, 1);
                    world.send(number(i), 1);
                    continue;
                }
                Tensor slot = slot();
                Request request = world.irecv(slot, 0);
                nudge(world, 0);
                for (int poll = 0; poll < i % 50 && !request.isDone(); poll++) {
                    Thread.onSpinWait();
                }
                assertThat(request.cancel() ? recvNumber(world, 0, 0) : slot.getLong(0))
                        .isEqualTo(i);
            }
        });
    }

    @OnEveryTransport
    void awaitAllThrowsOnlyOnceAllHaveEnded(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                world.send(Noise.blank(3), 1, 1);
                awaitNudge(world, 1);
                world.send(number(2), 1, 2);
                return;
            }
            Request failing = world.irecv(slot(), 0, 1);
            Request late = world.irecv(slot(), 0, 2);
            Poll.until("the mismatch", failing::isDone);
            Helper waiter = Threads.start(() -> {
                assertThatThrownBy(() -> Request.awaitAll(failing, late)).isInstanceOf(MismatchException.class);
                assertThat(late.isDone()).isTrue();
            });
            waiter.awaitAsleep();
            nudge(world, 0);
            waiter.join();
        });
    }

    @OnEveryTransport
    void awaitAnyGivesTheLowestFinishedIndexFailedOrNot(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                world.send(number(0), 1, 2);
                awaitNudge(world, 1);
                world.send(Noise.blank(3), 1, 1);
                awaitNudge(world, 1);
                return;
            }
            List<Request> requests = IntStream.range(0, 3)
                    .mapToObj(tag -> world.irecv(slot(), 0, tag))
                    .toList();
            assertThat(Request.awaitAny(requests)).isEqualTo(2);
            nudge(world, 0);
            assertThat(Request.awaitAny(requests.get(0), requests.get(1))).isEqualTo(1);
            assertThat(Request.awaitAny(requests)).isEqualTo(1);
            assertThat(requests.get(0).cancel()).isTrue();
            assertThat(Request.awaitAny(requests)).isZero();
            nudge(world, 0);
        });
    }
}
