package io.rankwire.contract;

import static io.rankwire.DType.INT32;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.WaitInterruptedException;
import io.rankwire.testing.BetweenProcesses;
import io.rankwire.testing.CollectiveTrial;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Job;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The groups that ranks agree on by talking. */
class SplitAndShrinkTest {
    private static List<Integer> worldRanks(ProcessGroup group) {
        return IntStream.range(0, group.size()).map(group::worldRank).boxed().toList();
    }

    @OnEveryTransport
    void splitOrdersByKeyThenRankAndNests(Transport transport) {
        transport.run(5, world -> {
            boolean even = world.rank() % 2 == 0;
            ProcessGroup half = world.split(even ? -7 : 7, world.rank() == 4 ? Integer.MIN_VALUE : 1);
            assertThat(worldRanks(half)).isEqualTo(even ? List.of(4, 0, 2) : List.of(1, 3));
            ProcessGroup reversed = half.split(0, -half.rank());
            assertThat(worldRanks(reversed)).isEqualTo(worldRanks(half).reversed());
            ProcessGroup twin = half.split(0, -half.rank());
            reversed.isend(number(1), 0);
            twin.isend(number(2), 0);
            CollectiveTrial.run(reversed, even ? 0 : 100, 16, 50_000);
            for (int src = 0; src < twin.size() && twin.rank() == 0; src++) {
                assertThat(Steps.recvNumber(twin, src, 0)).isEqualTo(2);
                assertThat(Steps.recvNumber(reversed, src, 0)).isEqualTo(1);
            }
            assertThat(worldRanks(twin.split(twin.rank(), 0))).containsExactly(world.rank());
        });
    }

    @OnEveryTransport
    void shrinkMendsAGroupThatLostNobody(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() == 1) {
                Thread.currentThread().interrupt();
                assertThatThrownBy(world::barrier).isInstanceOf(WaitInterruptedException.class);
                assertThat(Thread.interrupted()).isTrue();
                IntStream.of(0, 2).forEach(peer -> Steps.nudge(world, peer));
            } else {
                Steps.awaitNudge(world, 1);
                assertThatThrownBy(world::barrier)
                        .isInstanceOf(RankwireException.class)
                        .hasMessageContaining("shrink");
            }
            ProcessGroup mended = world.shrink();
            assertThat(worldRanks(mended)).containsExactly(0, 1, 2);
            CollectiveTrial.run(mended, 0, 8, 50_000);
        });
    }

    @BetweenProcesses
    void survivorsAgreeAfterRankZeroDiesAndAnotherDiesInTheShrink(Transport transport) {
        Cue reducing = new Cue(5);
        Cue shrinking = new Cue(3);
        Cue secondDeath = new Cue();
        try (Job job = Job.start(transport, 5, Tuning.DEFAULTS, world -> {
            world.barrier();
            reducing.give();
            assertThatThrownBy(() -> reduceForever(world))
                    .isInstanceOfSatisfying(
                            PeerLostException.class,
                            lost -> assertThat(lost.rank()).isZero());
            if (world.rank() == 4) {
                secondDeath.await();
            } else {
                shrinking.give();
            }
            ProcessGroup survivors = world.shrink();
            assertThat(worldRanks(survivors)).containsExactly(2, 3, 4);
            CollectiveTrial.run(survivors, 0, 8, 50_000);
        })) {
            reducing.await();
            job.kill(0);
            shrinking.await();
            LockSupport.parkNanos(Steps.A_WHILE.toNanos());
            job.kill(1);
            LockSupport.parkNanos(Steps.A_WHILE.toNanos());
            secondDeath.give();
            job.awaitSuccess(2, 3, 4);
        }
    }

    @OnEveryTransport
    void aRankThatLeavesInTheMiddleOfALargeCollectiveIsLostToAll(Transport transport) {
        for (int round = 0; round < 6; round++) {
            int steps = 3 * round;
            transport.run(3, world -> {
                world.barrier();
                if (world.rank() == 1) {
                    Request reduction = world.allReduceAsync(Tensor.zeros(INT32, 8_000_000), SUM);
                    IntStream.range(0, steps).forEach(_ -> reduction.await(Duration.ofNanos(300_000)));
                    if (steps % 2 == 0) {
                        world.abort(new IllegalStateException("leaving"));
                    }
                    return;
                }
                Tensor t = Tensor.zeros(INT32, 8_000_000);
                assertThatThrownBy(() -> IntStream.range(0, 2).forEach(_ -> world.allReduce(t, SUM)))
                        .isInstanceOfSatisfying(
                                PeerLostException.class,
                                lost -> assertThat(lost.rank()).isOne());
                assertThat(worldRanks(world.shrink())).containsExactly(0, 2);
            });
        }
    }

    @OnEveryTransport
    void aFailedGatherInPlaceLeavesTheOwnPartReadable(Transport transport) {
        Cue posted = new Cue();
        transport.run(2, world -> {
            int bytes = 64 << 20;
            Tensor all = Noise.blank(2L * bytes);
            Tensor own = Noise.fill(all.slice((long) world.rank() * bytes, (world.rank() + 1L) * bytes), world.rank());
            if (world.rank() == 1) {
                posted.await();
                world.allGatherAsync(all, own).isDone();
                world.abort(new IllegalStateException("leaving"));
                return;
            }
            Request gathering = world.allGatherAsync(all, own);
            posted.give();
            assertThatThrownBy(gathering::await).isInstanceOf(PeerLostException.class);
            Noise.check(own, 0);
        });
    }

    @OnEveryTransport
    void anInterruptedShrinkCanBeRetried(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() == 1) {
                Thread.currentThread().interrupt();
                assertThatThrownBy(world::shrink).isInstanceOf(WaitInterruptedException.class);
                assertThat(Thread.interrupted()).isTrue();
                Steps.nudge(world, 2);
            } else if (world.rank() == 2) {
                Steps.awaitNudge(world, 1);
            }
            assertThat(world.shrink().allGatherStrings("x")).hasSize(3);
        });
    }

    @BetweenProcesses
    void aRankThatWasGivenUpDoesNotGoOnAlone(Transport transport) {
        Cue started = new Cue(2);
        Cue thawed = new Cue();
        try (Job job = Job.start(transport, 2, options -> options.heartbeatTimeout(Duration.ofSeconds(2)), world -> {
            started.give();
            if (world.rank() == 1) {
                thawed.await();
            }
            assertThatThrownBy(world::barrier).isInstanceOf(PeerLostException.class);
            if (world.rank() == 0) {
                assertThat(world.shrink().size()).isOne();
            } else {
                assertThatThrownBy(world::shrink).hasMessageContaining("the others go on without it");
            }
        })) {
            started.await();
            job.freeze(1);
            job.awaitSuccess(0);
            job.thaw(1);
            thawed.give();
            job.awaitSuccess(1);
        }
    }

    /** The others have finished and gone by the time it wakes, with its sockets too full for their farewells. */
    @BetweenProcesses
    void aRankThatFrozeInALargeCollectiveFindsThatOutAndTheOthersKeepTheirTensors(Transport transport) {
        Cue running = new Cue(3);
        try (Job job = Job.start(transport, 3, options -> options.heartbeatTimeout(Duration.ofSeconds(2)), world -> {
            Tensor gradients = Tensor.zeros(INT32, 16 << 20);
            world.allReduce(gradients, SUM);
            running.give();
            assertThatThrownBy(() -> {
                        while (true) {
                            world.allReduce(gradients, SUM);
                        }
                    })
                    .isInstanceOf(PeerLostException.class);
            if (world.rank() == 0) {
                for (int attempt = 0; attempt < 2; attempt++) {
                    assertThatThrownBy(world::shrink).hasMessageContaining("the others go on without it");
                }
                return;
            }
            ProcessGroup survivors = world.shrink();
            survivors.allReduce(gradients.fill(1), SUM);
            assertThat(Arrays.stream(gradients.toIntArray()).allMatch(sum -> sum == 2))
                    .isTrue();
        })) {
            running.await();
            LockSupport.parkNanos(Steps.A_WHILE.toNanos());
            job.freeze(0);
            job.awaitSuccess(1, 2);
            job.kill(1);
            job.kill(2);
            job.thaw(0);
            job.awaitSuccess(0);
        }
    }

    @BetweenProcesses
    void aLoneSurvivorGoesOnIfTheOthersAreSeenToHaveDied(Transport transport) {
        Cue started = new Cue(3);
        try (Job job = Job.start(transport, 3, Tuning.DEFAULTS, world -> {
            world.barrier();
            started.give();
            if (world.rank() < 2) {
                Thread.sleep(Transport.DEADLINE);
            }
            assertThat(worldRanks(world.shrink())).containsExactly(2);
        })) {
            started.await();
            job.kill(0);
            job.kill(1);
            job.awaitSuccess(2);
        }
    }

    private static void reduceForever(ProcessGroup group) {
        Tensor t = Tensor.zeros(INT32, 2_000_000);
        while (true) {
            group.allReduce(t.fill(1), SUM);
            assertThat(t.getLong(t.count() - 1)).isEqualTo(group.size());
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 10})
    void survivorsConvergeWhereverTheDeathsFall(int ranks) {
        for (int seed = 0; seed < 25; seed++) {
            Random random = new Random(seed);
            List<Integer> victims =
                    random.ints(0, ranks).distinct().limit(2).boxed().toList();
            long delayNanos = random.nextInt(2_000_000);
            Transport.LOCAL.run(ranks, world -> {
                if (victims.contains(world.rank())) {
                    die(world, victims.getFirst() == world.rank() ? 0 : delayNanos);
                    return;
                }
                ProcessGroup group = world.shrink();
                while (victims.stream().anyMatch(worldRanks(group)::contains)) {
                    group = group.shrink();
                }
                assertThat(group.allGatherStrings(worldRanks(group).toString()))
                        .hasSize(ranks - 2)
                        .containsOnly(worldRanks(group).toString());
            });
        }
    }

    /** Takes part in shrinks until it is aborted from the side. */
    private static void die(ProcessGroup world, long delayNanos) throws InterruptedException {
        Thread killer = Thread.ofPlatform().start(() -> {
            LockSupport.parkNanos(delayNanos);
            world.abort(new RankwireException("a planned death"));
        });
        assertThatThrownBy(() -> {
                    for (ProcessGroup group = world; ; ) {
                        group = group.shrink();
                    }
                })
                .hasMessageContaining("a planned death");
        killer.join();
    }
}
