package io.rankwire.contract;

import static io.rankwire.DType.BFLOAT16;
import static io.rankwire.DType.FLOAT16;
import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.FLOAT64;
import static io.rankwire.DType.INT32;
import static io.rankwire.DType.INT8;
import static io.rankwire.ReduceOp.MAX;
import static io.rankwire.ReduceOp.MIN;
import static io.rankwire.ReduceOp.PRODUCT;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.nudge;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.CollectiveTrial;
import io.rankwire.testing.Memory;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Clause 18, and what each collective leaves in its tensors. */
class CollectiveResultTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8, 9, 19})
    @Tag("slow")
    void everyGroupSizeMatchesTheReference(int ranks) {
        Transport.LOCAL.run(ranks, world -> CollectiveTrial.run(world, 1000L * ranks, ranks < 10 ? 160 : 48, 20_000));
    }

    @OnEveryTransport
    void everyTransportMatchesTheReference(Transport transport) {
        transport.run(3, world -> {
            CollectiveTrial.run(world, 0, 240, 60_000);
            CollectiveTrial.run(world, 500, 24, 1_500_000);
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 50_000})
    void specialValuesFollowIeee754(int count) {
        double inf = Double.POSITIVE_INFINITY;
        Transport.LOCAL.run(3, world -> {
            for (DType dtype : List.of(FLOAT32, FLOAT64, FLOAT16, BFLOAT16)) {
                assertReduces(world, dtype, count, SUM, Double.NaN, inf, 1, -inf);
                assertReduces(world, dtype, count, SUM, -inf, 1, 1, -inf);
                assertReduces(world, dtype, count, SUM, -0.0, -0.0, -0.0, -0.0);
                assertReduces(world, dtype, count, SUM, 0.0, -0.0, 0.0, -0.0);
                assertReduces(world, dtype, count, PRODUCT, Double.NaN, 0, 2, inf);
                assertReduces(world, dtype, count, PRODUCT, -0.0, 0, -2, 3);
                assertReduces(world, dtype, count, MIN, -0.0, 0.0, -0.0, 0.0);
                assertReduces(world, dtype, count, MAX, 0.0, -0.0, 0.0, -0.0);
                assertReduces(world, dtype, count, MAX, Double.NaN, inf, Double.NaN, 1);
            }
            assertReduces(world, FLOAT16, count, SUM, inf, 60_000, 60_000, 0);
            assertReduces(world, FLOAT16, count, SUM, 60_000, 60_000, 60_000, -60_000);
            assertReduces(world, INT32, count, SUM, Integer.MIN_VALUE, Integer.MAX_VALUE, 1, 0);
            assertReduces(world, INT8, count, PRODUCT, -128, 16, 4, 2);
        });
    }

    private static void assertReduces(
            ProcessGroup world, DType dtype, int count, ReduceOp op, double expected, double... values) {
        Tensor t = Tensor.full(dtype, values[world.rank()], count);
        world.allReduce(t, op);
        assertThat(Arrays.stream(t.toDoubleArray()).boxed().distinct())
                .as("%s of %s as %s", op, Arrays.toString(values), dtype)
                .containsExactly(expected);
    }

    @Test
    void halvesAreRoundedOnceHoweverManyLevelsTheyPass() {
        Transport.LOCAL.run(17, world -> {
            // Rounding any partial sum that holds the 256 would lose the small terms.
            Tensor t = Tensor.full(BFLOAT16, world.rank() == 0 ? 256 : 0.125, 30_000);
            world.allReduce(t, SUM);
            assertThat(Arrays.stream(t.toDoubleArray()).distinct()).containsExactly(258.0);
        });
    }

    @OnEveryTransport
    void piecesThatGrowWithTheTensorStillCoverIt(Transport transport) {
        transport.run(2, world -> {
            int part = 4_700_001;
            int[] values = IntStream.range(0, 2 * part).toArray();
            try (Tensor whole = Tensor.zeros(INT32, values.length).copyFrom(values);
                    Tensor own = Tensor.zeros(INT32, part)) {
                world.reduceScatter(own, whole, SUM);
                world.allReduce(whole, SUM);
                world.reduce(whole, SUM, 1);

                int first = world.rank() * part;
                int factor = world.rank() == 1 ? 4 : 2;
                assertThat(Arrays.mismatch(
                                own.toIntArray(),
                                IntStream.range(first, first + part)
                                        .map(i -> 2 * i)
                                        .toArray()))
                        .isEqualTo(-1);
                assertThat(Arrays.mismatch(
                                whole.toIntArray(),
                                Arrays.stream(values).map(i -> factor * i).toArray()))
                        .isEqualTo(-1);
            }
        });
    }

    @Test
    void aTensorOver2GibIsReduced() {
        Transport.SHM.run(2, world -> {
            long count = (1L << 29) + 1_000_003;
            try (Tensor t = Tensor.full(INT32, world.rank() + 1, count)) {
                long[] marked = {0, (1L << 29) - 1, 1L << 29, count - 1};
                Arrays.stream(marked).forEach(index -> t.setLong(index, index + world.rank()));
                world.allReduce(t, SUM);
                Arrays.stream(marked)
                        .forEach(index -> assertThat(t.getLong(index)).isEqualTo(2 * index + 1));
                for (long index = 1; index < count - 1; index += 65_537) {
                    assertThat(t.getLong(index)).isEqualTo(3);
                }
            }
        });
    }

    @OnEveryTransport
    void aReceiveIntoAPendingInputLeavesThePeersTheOldValues(Transport transport) {
        transport.run(2, world -> {
            for (int delay = 0; delay < 30; delay++) {
                Tensor t = Tensor.full(INT32, world.rank() + 1, 3_000_000);
                Request reduction = delay % 2 == 0 ? world.reduceAsync(t, SUM, 0) : world.broadcastAsync(t, 1);
                if (world.rank() == 1) {
                    // The transfers get a different head start each time.
                    for (int step = 0; step < delay; step++) {
                        reduction.isDone();
                    }
                    world.sendRecv(Tensor.full(INT32, -1, t.count()), 1, t, 1);
                }
                reduction.await();
                int expected = world.rank() == 1 ? -1 : delay % 2 == 0 ? 3 : 2;
                assertThat(Arrays.stream(t.toIntArray()).allMatch(value -> value == expected))
                        .isTrue();
            }
        });
    }

    @OnEveryTransport
    void anInputMayBeReadButNotWrittenWhileItsCollectiveIsPending(Transport transport) {
        transport.run(2, world -> {
            Tensor part = Noise.of(LARGE, world.rank());
            Tensor all = Noise.blank(2L * LARGE);
            if (world.rank() == 1) {
                awaitNudge(world, 0);
            }
            world.allGatherAsync(all, part);
            Noise.check(part, world.rank());
            if (world.rank() == 0) {
                nudge(world, 1);
            }
            part.fill(0);
            Noise.check(all.slice(0, LARGE), 0);
            Noise.check(all.slice(LARGE, 2L * LARGE), 1);
        });
    }

    @OnEveryTransport
    void blockingCallsTakeConfinedMemory(Transport transport) {
        transport.run(2, world -> {
            try (var part = Memory.CONFINED.allocate(LARGE);
                    var all = Memory.CONFINED.allocate(2 * LARGE)) {
                world.allGather(all.tensor(), Noise.fill(part.tensor(), world.rank()));
                Noise.check(all.tensor().slice(LARGE, 2L * LARGE), 1);
                world.broadcast(part.tensor(), 0);
                Noise.check(part.tensor(), 0);
                assertThatThrownBy(() -> world.allGatherAsync(Noise.blank(2L * LARGE), part.tensor()))
                        .isInstanceOf(IllegalArgumentException.class)
                        .hasMessageContaining("confined");
            }
        });
    }

    @OnEveryTransport
    void bytesAndStringsNeedNoKnownLength(Transport transport) {
        transport.run(3, world -> {
            String big = "\u00e9\u4e16".repeat(100_000);
            assertThat(world.broadcastString(world.rank() == 2 ? big : null, 2)).isEqualTo(big);
            assertThat(world.broadcastBytes(new byte[0], 0)).isEmpty();
            assertThat(world.allGatherStrings(List.of("", big, "c").get(world.rank())))
                    .containsExactly("", big, "c");
            if (world.rank() == 0) {
                world.sendString(big, 1, 4);
                world.send(Tensor.zeros(FLOAT32, 2), 1, 5);
            } else if (world.rank() == 1) {
                assertThat(world.recvString(0, 4)).isEqualTo(big);
                assertThatThrownBy(() -> world.recvBytes(0, 5))
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContaining("float32[2]");
            }
        });
    }

    @Test
    void anyByteButZeroIsTrue() {
        Transport.LOCAL.run(2, world -> {
            byte[] bytes = world.rank() == 0 ? new byte[] {2, -128, 0, -1} : new byte[] {1, 64, 3, 0};
            Tensor truths = Tensor.zeros(DType.BOOL, 4).copyFrom(bytes);
            world.allReduce(truths, ReduceOp.MIN);
            assertThat(truths.readOnlySegment().toArray(ValueLayout.JAVA_BYTE)).containsExactly(1, 1, 0, 0);
        });
    }
}
