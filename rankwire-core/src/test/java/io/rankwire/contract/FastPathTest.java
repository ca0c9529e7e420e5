package io.rankwire.contract;

import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.INT32;
import static io.rankwire.ReduceOp.MAX;
import static io.rankwire.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Request;
import io.rankwire.RequestCancelledException;
import io.rankwire.Status;
import io.rankwire.Tensor;
import io.rankwire.TensorInUseException;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Transport;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each rank picks a call's path for itself, by its form, its memory and its timing. The results must not tell. */
class FastPathTest {
    @OnEveryTransport
    void smallCollectivesAgreeWhateverEachRankMeetsOnTheWay(Transport transport) {
        transport.run(3, world -> {
            SplittableRandom common = new SplittableRandom(1);
            SplittableRandom own = new SplittableRandom(2 + world.rank());
            for (int step = 0; step < 600; step++) {
                int count = common.nextBoolean() ? common.nextInt(20) : common.nextInt(2400);
                boolean stray = common.nextInt(5) == 0;
                if (own.nextInt(60) == 0) {
                    Thread.sleep(8);
                }
                if (stray) {
                    world.send(Tensor.wrap(new int[] {step}), (world.rank() + 1) % 3);
                }
                switch (common.nextInt(8)) {
                    case 0 -> world.barrier();
                    case 1 -> disagree(world, count);
                    default -> sum(world, step, count, own.nextInt(4) == 0);
                }
                if (stray) {
                    int[] got = {-1};
                    world.recv(Tensor.wrap(got), (world.rank() + 2) % 3);
                    assertThat(got).containsExactly(step);
                }
            }
        });
    }

    /** The peer comes at any moment of the call: within its early exit, or after the whole collective has taken over. */
    @OnEveryTransport
    void aReaderThatFindsASmallAllReducePendingGetsItsResult(Transport transport) {
        transport.run(2, world -> {
            SplittableRandom random = new SplittableRandom(4);
            for (int step = 0; step < 300; step++) {
                Tensor tensor = Tensor.wrap(new int[] {1});
                if (world.rank() == 1) {
                    Steps.awaitNudge(world, 0);
                    LockSupport.parkNanos(random.nextBoolean() ? 0 : random.nextLong(1_000_000));
                    world.allReduce(tensor, SUM);
                    continue;
                }
                Threads.Helper caller = Threads.start(() -> world.allReduce(tensor, SUM));
                while (!tensor.toString().contains("pending allReduce") && !caller.hasEnded()) {
                    Thread.onSpinWait();
                }
                Steps.nudge(world, 1);
                assertThat(tensor.getLong(0)).isEqualTo(2);
                caller.join();
            }
        });
    }

    @OnEveryTransport
    void aCloseCancelsASmallAllReduceAtAnyMomentOfItsWait(Transport transport) {
        transport.run(2, world -> {
            for (int step = 0; step < 200; step++) {
                ProcessGroup pair = world.duplicate("pair");
                Tensor tensor = Tensor.wrap(new int[] {1});
                if (world.rank() == 0) {
                    Threads.Helper caller = Threads.start(() -> assertThatThrownBy(() -> pair.allReduce(tensor, SUM))
                            .isInstanceOf(RequestCancelledException.class));
                    while (!tensor.toString().contains("collective #1") && !caller.hasEnded()) {
                        Thread.onSpinWait();
                    }
                    pair.close();
                    caller.join();
                    assertThat(tensor.getLong(0)).isEqualTo(1);
                }
                world.barrier();
                pair.close();
            }
        });
    }

    @Test
    void aSmallAllReduceOrABarrierWhosePeerIsThereLeavesNoGarbage() {
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Rankwire.runLocal(2, world -> {
            Tensor tensor = Tensor.wrap(new float[4]);
            for (Runnable call : List.<Runnable>of(world::barrier, () -> world.allReduce(tensor, SUM))) {
                long leastBytes = Long.MAX_VALUE;
                for (int step = 0; step < 100; step++) {
                    LockSupport.parkNanos(world.rank() == 0 ? 1_000_000 : 0);
                    long before = threads.getCurrentThreadAllocatedBytes();
                    call.run();
                    leastBytes = Math.min(leastBytes, threads.getCurrentThreadAllocatedBytes() - before);
                }
                if (world.rank() == 0) {
                    assertThat(leastBytes).isZero();
                }
            }
        });
    }

    /** A thread uses its blocking receive again. Another that has waited for one must not wait for the next instead. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aReaderWaitsOnlyForTheReceiveThatWasInItsWay(boolean throughAlias) {
        Rankwire.runLocal(1, world -> {
            int[] values = new int[1];
            Tensor first = Tensor.wrap(values);
            Tensor read = throughAlias ? Tensor.wrap(values) : first;
            int steps = 40;
            AtomicInteger reached = new AtomicInteger();
            Threads.Helper receiver = Threads.start(() -> {
                for (int step = 1; step <= steps; step++) {
                    reached.set(step);
                    world.recv(first, 0, 1);
                    world.recv(Tensor.zeros(INT32, 1), 0, 2);
                }
            });
            for (int step = 1; step <= steps; step++) {
                // Not through the tensor, since a look at its state would keep the receive from being used again.
                int posting = step;
                Poll.until("the receiver is at its next step", () -> reached.get() == posting);
                receiver.awaitAsleep();

                Threads.Helper reader = Threads.start(
                                () -> assertThat(read.getLong(0)).isEqualTo(posting))
                        .awaitAsleep();
                world.send(Tensor.wrap(new int[] {step}), 0, 1);
                reader.join();
                world.send(Tensor.wrap(new int[1]), 0, 2);
            }
            receiver.join();
        });
    }

    /** In so tight a loop the peer's message is sometimes the next frame when its receive is posted, and sometimes not. */
    @OnEveryTransport
    void anExchangeKeepsOrderAndChecksShapesWheneverItsMessageComes(Transport transport) {
        transport.run(2, world -> {
            int peer = 1 - world.rank();
            SplittableRandom common = new SplittableRandom(3);
            long[][] shapes = {{6}, {2, 3}, {3, 2}};
            for (int step = 0; step < 3000; step++) {
                long[] sent = shapes[common.nextInt(3)];
                long[] wanted = shapes[common.nextInt(3)];
                Tensor in = Tensor.wrap(new int[6]).reshape(wanted);
                Tensor out =
                        Tensor.wrap(new int[6]).fill(2 * step + world.rank()).reshape(sent);
                boolean inOneCall = common.nextBoolean();
                Supplier<Status> exchange = () -> {
                    if (inOneCall) {
                        return world.sendRecv(out, peer, in, peer);
                    }
                    world.isend(out, peer);
                    return world.irecv(in, peer).await();
                };
                if (sent.length + wanted.length == 4 && sent[0] != wanted[0]) {
                    assertThatThrownBy(exchange::get).isInstanceOf(MismatchException.class);
                } else {
                    assertThat(exchange.get().shape()).isEqualTo(sent);
                    assertThat(in.toIntArray()).containsOnly(2 * step + peer);
                }
            }
        });
    }

    /** The rank's own message is sure to be the next frame, unless the background thread has been quicker. */
    @OnEveryTransport
    void aReceiveThatEndsWithinItsCallIsPendingUntilTheProgramHasSeenThat(Transport transport) {
        transport.run(2, world -> {
            int self = world.rank();
            Tensor in = Tensor.zeros(INT32, 2, 2);
            for (int step = 0; step < 200; step++) {
                Request send = world.isend(Tensor.full(INT32, step, 2, 2), self, 7);
                Request receive = world.irecv(in, self, 7);

                assertThatThrownBy(() -> world.isend(in, self)).isInstanceOf(TensorInUseException.class);
                assertThatThrownBy(() -> world.irecv(in.slice(1, 2), self)).isInstanceOf(TensorInUseException.class);
                Status status = receive.await();

                assertThat(receive.cancel()).isFalse();
                assertThat(status).hasToString("Status(source=" + self + ", tag=7, int32[2,2])");
                assertThat(receive).hasToString("irecv(int32[2,2], src=" + self + ", tag=7) done");
                assertThat(send.toFuture().get().source()).isEqualTo(self);
                assertThat(send).hasToString("isend(int32[2,2], dst=" + self + ", tag=7) done");
                assertThat(in.toIntArray()).containsOnly(step);
            }
        });
    }

    @OnEveryTransport
    void theTensorOfASendRecvOutlivesACloseOnceItsSendHasArrived(Transport transport) {
        transport.run(1, world -> {
            for (int round = 0; round < 200; round++) {
                int[] got = {0};
                Tensor in = Tensor.wrap(got);
                Thread other = Thread.ofPlatform().start(() -> {
                    world.recv(Tensor.wrap(new int[1]), 0, 1);
                    in.close();
                    world.send(Tensor.wrap(new int[] {5}), 0, 2);
                });
                try {
                    world.sendRecv(Tensor.wrap(new int[1]), 0, 1, in, 0, 2);
                } finally {
                    other.join();
                }
                assertThat(got).containsExactly(5);
            }
        });
    }

    @OnEveryTransport
    void aSendRecvThatCannotReceiveSendsNothing(Transport transport) {
        transport.run(2, world -> {
            int peer = 1 - world.rank();
            Tensor closed = Tensor.zeros(INT32, 1);
            closed.close();
            assertThatThrownBy(() -> world.sendRecv(Tensor.wrap(new int[] {1}), peer, closed, peer))
                    .isInstanceOf(IllegalStateException.class);
            int[] got = {0};
            world.sendRecv(Tensor.wrap(new int[] {2}), peer, Tensor.wrap(got), peer);
            assertThat(got).containsExactly(2);
        });
    }

    private static void sum(ProcessGroup world, int step, int count, boolean async) {
        int[] values =
                IntStream.range(0, count).map(i -> step + i + world.rank()).toArray();
        try (Tensor tensor = Tensor.zeros(INT32, count).copyFrom(values)) {
            if (async) {
                world.allReduceAsync(tensor, SUM).await();
            } else {
                world.allReduce(tensor, SUM);
            }
            assertThat(tensor.toIntArray())
                    .isEqualTo(IntStream.range(0, count)
                            .map(i -> 3 * (step + i) + 3)
                            .toArray());
        }
    }

    private static void disagree(ProcessGroup world, int count) {
        int[] values = IntStream.rangeClosed(0, count).toArray();
        Tensor tensor = Tensor.wrap(values.clone());
        assertThatThrownBy(() -> world.allReduce(tensor, world.rank() == count % 3 ? MAX : SUM))
                .isInstanceOf(MismatchException.class);
        assertThat(tensor.toIntArray()).isEqualTo(values);
    }

    @OnEveryTransport
    void aMemberMayCloseTheGroupAsSoonAsItsOwnLastCollectiveHasEnded(Transport transport) {
        transport.run(4, world -> {
            for (int round = 0; round < 300; round++) {
                try (ProcessGroup group = world.newGroup(0, 1, 2, 3).orElseThrow()) {
                    Tensor one = Tensor.wrap(new int[] {1});
                    group.allReduce(one, SUM);
                    assertThat(one.getLong(0)).isEqualTo(4);
                }
            }
        });
    }

    /** Once the peer can see that the call has begun, its tensor must outlive a close by another thread. */
    @OnEveryTransport
    void closingTheTensorOfABlockingCallThatWaitsDoesNotFailIt(Transport transport) {
        transport.run(2, world -> {
            for (int round = 0; round < 50; round++) {
                Tensor tensor = Tensor.full(INT32, 1, 1);
                world.barrier();
                if (world.rank() == 1) {
                    Thread.sleep(round % 8);
                    world.allReduce(tensor, SUM);
                    assertThat(tensor.getLong(0)).isEqualTo(2);
                    continue;
                }
                AtomicBoolean over = new AtomicBoolean();
                Thread closer = Thread.ofPlatform().start(() -> {
                    while (!over.get() && !tensor.toString().contains("pending allReduce")) {
                        Thread.onSpinWait();
                    }
                    tensor.close();
                });
                try {
                    world.allReduce(tensor, SUM);
                } finally {
                    over.set(true);
                    closer.join();
                }
            }
        });
    }

    @OnEveryTransport
    void aLargeSumHasTheSameBitsWhereverTheTensorsLie(Transport transport) {
        transport.run(3, world -> {
            SplittableRandom random = new SplittableRandom(world.rank());
            float[] values = new float[300_001];
            for (int i = 0; i < values.length; i++) {
                values[i] = (float) random.nextGaussian();
            }
            Tensor shared = Tensor.zeros(FLOAT32, values.length).copyFrom(values);
            Tensor mixed = world.rank() == 1
                    ? Tensor.wrap(values.clone())
                    : Tensor.zeros(FLOAT32, values.length).copyFrom(values);
            float[] wrapped = values.clone();
            world.allReduce(Tensor.wrap(wrapped), SUM);
            world.allReduce(shared, SUM);
            world.allReduce(mixed, SUM);
            assertThat(shared.toFloatArray())
                    .isEqualTo(mixed.toFloatArray())
                    .isEqualTo(wrapped)
                    .isNotEqualTo(values);
        });
    }
}
