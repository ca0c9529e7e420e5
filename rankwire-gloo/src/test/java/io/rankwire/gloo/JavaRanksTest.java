package io.rankwire.gloo;

import static io.rankwire.ProcessGroup.ANY_TAG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.DeadlockException;
import io.rankwire.MismatchException;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Java ranks among themselves, who have Rankwire's own link under Gloo's collectives. */
class JavaRanksTest {
    private static final Tuning GLOO = options -> options.backend("gloo");

    /** The workers keep the properties that they start with, whichever test is the first to need them. */
    @BeforeAll
    static void chooseTheBackend() {
        System.setProperty(Tuning.BACKEND_PROPERTY, "gloo");
    }

    @TestFactory
    Stream<DynamicTest> contract() {
        return Contract.tests("""
                ClosingTest aClosingRankFailsHopelessReceivesAtOnceAndDeliversTheRestLater
                ClosingTest aSubgroupThatAPeerClosedBeforeItWasMadeHereIsKnownAsClosed
                CollectiveTest eachGroupHasItsOwnOrder
                CompositeTest everyResultInASmallGroup
                CompositeTest anOperatorThatThrowsAndCallsThatDifferFailOnEveryRankAndTheGroupWorksOn
                CollectiveTest anyDisagreementFailsEveryRankAndTheGroupWorksOn
                CollectiveTest aBarrierWaitsForWhicheverRankIsLast
                CollectiveShapeTest ranksWhoseShapesDifferAllThrowAndTheGroupWorksOn
                CollectiveResultTest bytesAndStringsNeedNoKnownLength
                GroupTest aNestedGroupTakesItsParentsRanks
                GroupTest aGroupMadeAfterItsTwinWasClosedIsANewOne
                PeerLossTest withNonePendingAnAbortFailsTheNextAnySourceReceiveOnce
                PeerLossTest theOthersCarryOnAfterRankZeroAborts
                ReductionTest everyKindOfMemoryAtOnceOnAnUnalignedSlice
                ReductionTest floatsAreBitIdenticalOnAllRanksWhoeverComesLast
                """);
    }

    @Test
    void whatPyTorchLacksIsRefusedWithTheReason() {
        Transport.LOCAL.run(1, GLOO, world -> {
            assertThatThrownBy(() -> world.recv(Tensor.zeros(DType.INT8, 1), 0, ANY_TAG))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContainingAll("ANY_TAG", "gloo");
            for (Runnable call : new Runnable[] {
                () -> world.recvNew(0), () -> world.irecvNew(0), () -> world.split(0, 0), world::shrink
            }) {
                assertThatThrownBy(call::run)
                        .isInstanceOf(RankwireException.class)
                        .hasMessageContaining("cannot be used, because the backend gloo");
            }
        });
        Transport.LOCAL.run(
                1,
                options -> options.backend("rankwire"),
                world -> assertThatThrownBy(() -> PyTorch.monitoredBarrier(world))
                        .hasMessageContaining("not on the backend gloo"));
    }

    @Test
    void dtypesAreCheckedAndDeadlocksFound() {
        Transport.TCP.run(2, GLOO, world -> {
            int peer = 1 - world.rank();
            world.send(Tensor.zeros(DType.FLOAT32, 2), peer);
            assertThatThrownBy(() -> world.recv(Tensor.zeros(DType.INT32, 2), peer))
                    .isInstanceOf(MismatchException.class);
            assertThatThrownBy(() -> world.recv(Tensor.zeros(DType.INT32, 2), peer))
                    .isInstanceOf(DeadlockException.class);
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 10})
    void anyTwoCallsAreToldApartAndChangeNothing(int ranks) {
        Transport.LOCAL.run(ranks, GLOO, world -> {
            Tensor all = Tensor.full(DType.INT32, world.rank(), 2L * ranks);
            Tensor part = Tensor.full(DType.INT32, -world.rank(), 2);
            long[] twos = new long[ranks];
            Arrays.fill(twos, 2);
            long[] shifted = twos.clone();
            shifted[0]--;
            shifted[1]++;
            List<Runnable> calls = List.of(
                    world::barrier,
                    () -> world.broadcast(part, 0),
                    () -> world.broadcast(part, 1),
                    () -> world.allReduce(part, ReduceOp.SUM),
                    () -> world.allReduce(part.slice(0, 1), ReduceOp.SUM),
                    () -> world.allReduce(all, ReduceOp.SUM),
                    () -> world.reduce(part, ReduceOp.SUM, 0),
                    () -> world.reduceScatter(part, all, ReduceOp.SUM),
                    () -> world.allGather(all, part),
                    () -> world.gather(all, part, 0),
                    () -> world.scatter(part, all, 0),
                    () -> world.allToAll(all, all),
                    () -> world.allToAll(all, all, twos, twos),
                    () -> world.allToAll(all, all, twos, shifted));
            for (Runnable usual : calls) {
                for (Runnable unusual : calls) {
                    if (!usual.equals(unusual)) {
                        assertThatThrownBy(world.rank() == 1 ? unusual::run : usual::run)
                                .isInstanceOf(MismatchException.class);
                    }
                }
            }
            assertThat(all.toIntArray()).containsOnly(world.rank());
            assertThat(part.toIntArray()).containsOnly(-world.rank());
            world.allReduce(part, ReduceOp.MIN);
            assertThat(part.toIntArray()).containsOnly(1 - ranks);
        });
    }

    /** Rank 0 plays its part by hand, to see whom it would blame. */
    @Test
    void aLateRankKeepsNoOtherFromReportingToAMonitoredBarrier() {
        Cue heard = new Cue();
        Transport.TCP.run(3, GLOO, world -> {
            if (world.rank() == 2) {
                heard.await();
            }
            if (world.rank() > 0) {
                PyTorch.monitoredBarrier(world);
                return;
            }
            Tensor word = Tensor.zeros(DType.INT32, 1);
            world.recv(word, 1, 0);
            assertThat(word.getLong(0)).isEqualTo(1);
            heard.give();
            world.recv(word, 2, 0);
            world.send(word, 1, 1);
            world.send(word, 2, 1);
            world.allReduce(Tensor.wrap(new int[0]), ReduceOp.SUM);
            world.allReduce(Tensor.wrap(new int[0]), ReduceOp.SUM);
        });
    }

    @Test
    void aRootCannotRunFarAhead() {
        Cue checked = new Cue();
        Transport.TCP.run(2, GLOO, world -> {
            if (world.rank() == 1) {
                checked.await();
            }
            Request[] broadcasts = IntStream.range(0, 200)
                    .mapToObj(_ -> world.broadcastAsync(Tensor.zeros(DType.INT8, 8 << 10), 0))
                    .toArray(Request[]::new);
            if (world.rank() == 0) {
                assertThat(Stream.of(broadcasts).allMatch(each -> each.await(Duration.ofMillis(200))))
                        .isFalse();
                checked.give();
            }
            Request.awaitAll(broadcasts);
        });
    }

    @Test
    void partsMayBeUnevenAndInPlace() {
        Transport.LOCAL.run(3, GLOO, world -> {
            long[] counts = {2, 0, 3};
            int from = world.rank() == 0 ? 0 : 2;
            Tensor all = Tensor.full(DType.INT16, world.rank() + 1, 5);
            Tensor own = all.slice(from, from + counts[world.rank()]);
            world.allGather(all, own, counts);
            assertThat(all.toShortArray()).containsExactly(1, 1, 3, 3, 3);
            world.scatter(own, Tensor.wrap(new short[] {4, 5, 6, 7, 8}), counts, 1);
            world.gather(all, own, counts, 2);
            if (world.rank() == 2) {
                assertThat(all.toShortArray()).containsExactly(4, 5, 6, 7, 8);
            }
            Tensor sums = Tensor.wrap(new float[] {1, 2, 3});
            world.reduceScatter(sums.slice(world.rank(), world.rank() + 1L), sums, ReduceOp.SUM);
            assertThat(sums.getDouble(world.rank())).isEqualTo(3.0 * (world.rank() + 1));
        });
    }
}
