package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rankwire.DType;
import io.rankwire.DeadlockException;
import io.rankwire.Device;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.TensorInUseException;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.memory.Context;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Noise;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The contract for messages, with tensors on GPUs. */
class MessageTest {
    private static final int MIB = Tensors.MIB;
    private static final int LARGE = Tensors.LARGE;
    private static final List<Integer> SIZES = List.of(0, 1, 3_000, (256 << 10) - 1, MIB, MIB + 1, LARGE);

    @ParameterizedTest
    @EnumSource(Route.class)
    void everySizeBetweenHostAndDevice(Route route) {
        route.run(2, (world, gpu) -> {
            int seed = 0;
            for (int size : SIZES) {
                for (List<Device> ends :
                        List.of(List.of(gpu, gpu), List.of(gpu, Device.CPU), List.of(Device.CPU, gpu))) {
                    try (Tensor whole = Tensors.blank(ends.get(world.rank()), size + 10)) {
                        Tensor middle = whole.slice(3 + world.rank(), 3 + world.rank() + size);
                        seed++;
                        Tensors.pass(world, world.rank() == 0 ? middle.copyFrom(Noise.of(size, seed)) : middle);
                        Tensors.check(middle, seed);
                        assertThat(whole.getLong(2 + world.rank()) | whole.getLong(3L + world.rank() + size))
                                .isZero();
                    }
                }
            }
        });
    }

    @OnEveryRoute
    void ranksThatAllSendFirstSucceedAndSoDoSendsToOneself(Route route) {
        route.run(2, (world, gpu) -> {
            for (int size : SIZES) {
                try (Tensor tensor = Tensors.noise(gpu, size, world.rank())) {
                    world.send(tensor, 1 - world.rank());
                    world.recv(tensor, 1 - world.rank());
                    Tensor own = Tensors.blank(gpu, size);
                    world.sendRecv(tensor, world.rank(), own, world.rank());
                    Tensors.check(own, 1 - world.rank());
                }
            }
        });
    }

    @ParameterizedTest
    @EnumSource(Route.class)
    void tagsMatchInAnyOrderAmongAllPairsAtOnce(Route route) {
        route.run(3, Tuning.NO_BUDGET, (world, gpu) -> {
            record Post(boolean sends, int peer, int tag, Tensor tensor) {}
            List<Post> posts = new ArrayList<>();
            for (int peer = 0; peer < 3; peer++) {
                for (int tag = 0; tag < 12; tag++) {
                    long size = 1 + 41_000L * tag;
                    posts.add(new Post(true, peer, tag, Tensors.noise(gpu, size, 100L * world.rank() + tag)));
                    posts.add(new Post(false, peer, tag, Tensors.blank(gpu, size)));
                }
            }
            Collections.shuffle(posts, new SplittableRandom(world.rank()));
            Tensor sum = Tensor.full(gpu, DType.INT32, 1, 100_000);
            List<Request> requests = new ArrayList<>();
            for (Post post : posts) {
                requests.add(
                        post.sends
                                ? world.isend(post.tensor, post.peer, post.tag)
                                : world.irecv(post.tensor, post.peer, post.tag));
                if (requests.size() == 50 - 10 * world.rank()) {
                    requests.add(world.allReduceAsync(sum, ReduceOp.SUM));
                }
            }
            Request.awaitAll(requests);
            posts.stream()
                    .filter(post -> !post.sends)
                    .forEach(post -> Tensors.check(post.tensor, 100L * post.peer + post.tag));
            assertThat(sum.getLong(99_999)).isEqualTo(3);
        });
    }

    @OnEveryRoute
    void aMismatchFailsOnlyItsReceive(Route route) {
        route.run(2, Tuning.NO_BUDGET, (world, gpu) -> {
            if (world.rank() == 0) {
                for (int seed = 0; seed < 3; seed++) {
                    world.send(Tensors.noise(gpu, MIB, seed), 1);
                }
                return;
            }
            Tensor wrong = Tensors.noise(gpu, MIB + 1, 9);
            assertThatThrownBy(() -> world.recv(wrong, 0)).isInstanceOf(MismatchException.class);
            Tensors.check(wrong, 9);
            world.recv(wrong.slice(0, MIB), ProcessGroup.ANY_SOURCE, ProcessGroup.ANY_TAG);
            Tensors.check(wrong.slice(0, MIB), 1);
            Noise.check(world.recvNew(0, 0).tensor(), 2);
        });
    }

    @ParameterizedTest
    @EnumSource(Route.class)
    void aReceiveIntoATensorThatIsBeingSentLeavesThePeerTheOldValues(Route route) {
        route.run(2, Tuning.NO_BUDGET, (world, gpu) -> {
            SplittableRandom random = new SplittableRandom(world.rank());
            for (int round = 0; round < 10; round++) {
                try (Tensor tensor = Tensors.noise(gpu, LARGE, 2 * round + world.rank())) {
                    world.barrier();
                    Request sent = world.isend(tensor, 1 - world.rank());
                    // The receive meets the send at another stage each time.
                    sent.await(Duration.ofNanos(world.rank() == round % 2 ? random.nextInt(2_000_000) : 0));
                    world.recv(tensor, 1 - world.rank());
                    sent.await();
                    Tensors.check(tensor, 2 * round + 1 - world.rank());
                }
            }
        });
    }

    @OnEveryRoute
    void tensorsAreGuardedAndOutliveTheirCloseAndTheWorlds(Route route) {
        Cue closing = new Cue();
        route.run(2, Tuning.NO_BUDGET, (world, gpu) -> {
            if (world.rank() == 0) {
                try (Tensor tensor = Tensors.noise(gpu, LARGE, 1)) {
                    assertThat(world.isend(tensor, 1).isDone()).isFalse();
                }
                Tensors.noise(gpu, LARGE, 2).close();
                closing.give();
                return;
            }
            closing.await();
            Thread.sleep(Tensors.A_WHILE);
            Tensor tensor = Tensors.blank(gpu, LARGE);
            world.irecv(tensor, 0);
            assertThatThrownBy(() -> world.isend(tensor, 0)).isInstanceOf(TensorInUseException.class);
            Tensors.check(tensor, 1);
        });
    }

    @ParameterizedTest
    @EnumSource(Route.class)
    void transfersOfWrappedPointersWaitForTheProgramsStream(Route route) {
        route.run(2, (world, gpu) -> {
            Context context = Native.context(gpu);
            for (long size : new long[] {8, MIB}) {
                for (int late = 0; late < 2; late++) {
                    long pointer = context.get(Driver.ALLOCATE, size + 64);
                    Tensor tensor = Tensor.wrap(gpu, pointer + 64, DType.INT8, size);
                    Tensor values = Tensors.noise(gpu, size, world.rank());
                    Request request;
                    world.barrier();
                    if (world.rank() == late) {
                        try (var stream = new Native.HeldStream(gpu)) {
                            stream.copy(values, tensor);
                            tensor.orderAfter(stream.handle);
                            request = late == 0 ? world.isend(tensor, 1) : world.irecv(tensor, 0);
                            assertThat(request.await(Tensors.A_WHILE.dividedBy(2)))
                                    .isFalse();
                        }
                    } else {
                        request = late == 0 ? world.irecv(tensor, 0) : world.isend(tensor.copyFrom(values), 1);
                    }
                    request.await();
                    Tensors.check(tensor, 0);
                    // The double ends the process if the peer still has it mapped.
                    context.call(Driver.FREE, pointer);
                    values.close();
                }
            }
        });
    }

    @Test
    void memoryWithoutAnIpcHandleGoesFromGpuToGpu() {
        Route.IPC.run(2, (world, gpu) -> {
            long pointer = Native.allocateAsync(gpu, LARGE);
            Tensor tensor = Tensor.wrap(gpu, pointer, DType.INT8, LARGE).copyFrom(Noise.of(LARGE, world.rank()));
            if (Doubles.IN_USE) {
                assertThat(Knob.PINNED_BYTES.during(() -> Tensors.pass(world, tensor)))
                        .isZero();
            } else {
                Tensors.pass(world, tensor);
            }
            Tensors.check(tensor, 0);
            Native.context(gpu).call(Driver.FREE, pointer);
        });
    }

    @Test
    void wrapsThatOverlapShareTheirGuardsAndTheirOrder() {
        Route.THREADS.run(1, (world, gpu) -> {
            long pointer = Native.context(gpu).get(Driver.ALLOCATE, 48L);
            Tensor front = Tensor.wrap(gpu, pointer, DType.INT8, 16).fill(1);
            Tensor middle = Tensor.wrap(gpu, pointer + 8, DType.INT8, 16);
            Tensor back = Tensor.wrap(gpu, pointer + 32, DType.INT8, 16);
            Tensor sevens = Tensor.full(gpu, DType.INT8, 7, 16);
            Request received = world.irecv(back, 0, 1);
            Request sent;
            try (var stream = new Native.HeldStream(gpu)) {
                stream.copy(sevens, front);
                front.orderAfter(stream.handle);
                sent = world.isend(middle, 0, 1);
                assertThat(received.await(Tensors.A_WHILE)).isFalse();
                assertThatThrownBy(() -> world.isend(Tensor.wrap(gpu, pointer + 40, DType.INT8, 8), 0))
                        .isInstanceOf(TensorInUseException.class);
                Tensor.wrap(gpu, pointer + 24, DType.INT8, 8).fill(2);
            }
            sent.await();
            assertThat(Tensor.wrap(gpu, pointer + 32, DType.INT8, 8).toIntArray())
                    .containsOnly(7);
            Native.context(gpu).call(Driver.FREE, pointer);
        });
    }

    @OnEveryRoute
    void aDeadlockIsReported(Route route) {
        route.run(2, Tuning.NO_BUDGET, (world, gpu) -> {
            Tensor tensor = Tensors.blank(gpu, MIB);
            Tensors.pass(world, tensor);
            assertThatThrownBy(() -> world.send(tensor, 1 - world.rank()))
                    .isInstanceOf(DeadlockException.class)
                    .hasMessageContaining("send(int8[1048576], dst=0, tag=0)");
        });
    }

    @OnEveryRoute
    void aSendThatIsTakenBackNeverDeliversNewValues(Route route) {
        route.run(2, Tuning.NO_BUDGET, (world, gpu) -> {
            SplittableRandom random = new SplittableRandom(1);
            Tensor tensor = Tensors.blank(gpu, LARGE);
            Tensor values = Tensors.noise(gpu, LARGE, 1);
            Thread self = Thread.currentThread();
            for (int round = 0; round < 12; round++) {
                if (world.rank() == 1) {
                    Request received = world.irecv(tensor, 0);
                    world.barrier();
                    Throwable failure = catchThrowable(received::await);
                    if (failure == null) {
                        Tensors.check(tensor, 1);
                    } else {
                        assertThat(failure).hasMessageContaining("took the message back");
                    }
                    tensor.fill(0);
                    continue;
                }
                tensor.copyFrom(values);
                world.barrier();
                var interrupted = CompletableFuture.runAsync(
                        self::interrupt,
                        CompletableFuture.delayedExecutor(random.nextInt(4_000), TimeUnit.MICROSECONDS));
                Throwable failure = catchThrowable(() -> world.send(tensor, 1));
                tensor.fill(0);
                interrupted.join();
                Thread.interrupted();
                assertThat(failure == null || failure instanceof WaitInterruptedException)
                        .as("%s", failure)
                        .isTrue();
            }
            Tensors.pass(world, world.rank() == 0 ? values : tensor);
            Tensors.check(world.rank() == 0 ? values : tensor, 1);
        });
    }

    @ParameterizedTest
    @EnumSource(Route.class)
    void orderAfterDoesNotHoldUpWhatWasPostedBefore(Route route) {
        route.run(2, Tuning.NO_BUDGET, (world, gpu) -> {
            int peer = 1 - world.rank();
            Tensor sent = Tensors.noise(gpu, MIB, world.rank());
            Tensor received = Tensors.blank(gpu, MIB);
            Tensor summed = Tensor.full(gpu, DType.INT32, 1, 4);
            // The first of each kind may wait for the whole device.
            world.sendRecv(sent, peer, received, peer);
            world.allReduce(summed, ReduceOp.SUM);
            summed.fill(1);
            List<Request> requests;
            try (var late = new Native.HeldStream(gpu)) {
                try (var early = new Native.HeldStream(gpu)) {
                    requests = List.of(
                            world.isend(sent.orderAfter(early.handle), peer),
                            world.irecv(received.orderAfter(early.handle), peer),
                            world.allReduceAsync(summed.orderAfter(early.handle), ReduceOp.SUM));
                    List.of(sent, received, summed).forEach(tensor -> tensor.orderAfter(late.handle));
                }
                requests.forEach(Request::await);
            }
            Tensors.check(received, peer);
            assertThat(summed.getLong(3)).isEqualTo(2);
        });
    }

    @Test
    void aReceiveIntoATensorWhoseSendWaitsForAStreamTimesOut() {
        Route.THREADS.run(1, options -> options.timeout(Duration.ofMillis(500)), (world, gpu) -> {
            Tensor tensor = Tensors.noise(gpu, 8, 1);
            Tensor other = Tensors.blank(gpu, 8);
            try (var stream = new Native.HeldStream(gpu)) {
                Request _ = world.isend(tensor.orderAfter(stream.handle), 0);
                assertThatThrownBy(() -> world.irecv(tensor, 0))
                        .isInstanceOf(WaitTimeoutException.class)
                        .hasMessageContaining("orderAfter");
            }
            assertThat(world.irecv(other, 0).await(Transport.DEADLINE)).isTrue();
            Tensors.check(other, 1);
        });
    }
}
