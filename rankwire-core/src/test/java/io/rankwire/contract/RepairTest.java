package io.rankwire.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.MismatchException;
import io.rankwire.Options;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.RankProgram;
import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.testing.Ports;
import io.rankwire.testing.Threads;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clauses 21 and 22, with threads that join as processes do. An abort stands for a death. */
class RepairTest {
    private static final Duration SHORT = Duration.ofMillis(400);

    @TempDir
    Path folder;

    private final List<Threads.Helper> ranks = new CopyOnWriteArrayList<>();
    private String address = "tcp://127.0.0.1:" + Ports.free();
    private String transport = "auto";
    private long budgetBytes = 1 << 20;

    private Options.Builder options(int rank, int size) {
        return Options.builder()
                .initMethod(address)
                .rank(rank)
                .worldSize(size)
                .token("the job's secret")
                .transport(transport)
                .unmatchedBudget(budgetBytes)
                .timeout(Duration.ofSeconds(20));
    }

    private Threads.Helper start(int rank, int size, RankProgram program) {
        Threads.Helper started = Threads.start(() -> {
            try (ProcessGroup world = Rankwire.init(options(rank, size).build())) {
                program.run(world);
            }
        });
        ranks.add(started);
        return started;
    }

    /** Starts a job in which one rank dies at once, and returns when it has. */
    private void startAndLose(int victim, int size, RankProgram survivor) throws InterruptedException {
        IntStream.range(0, size).filter(rank -> rank != victim).forEach(rank -> start(rank, size, survivor));
        start(victim, size, RepairTest::die).join();
    }

    private static void die(ProcessGroup world) {
        world.abort(new IllegalStateException("a crash"));
    }

    private static ProcessGroup afterLoss(ProcessGroup world) {
        assertThatThrownBy(world::barrier).isInstanceOf(PeerLostException.class);
        return world;
    }

    private static void check(ProcessGroup world, int size, int... newcomers) {
        assertThat(world.size()).isEqualTo(size);
        assertThat(world.newcomers()).containsExactly(newcomers);
        int[] ones = new int[50_000];
        Arrays.fill(ones, 1 << world.rank());
        world.allReduce(Tensor.wrap(ones), ReduceOp.SUM);
        assertThat(ones).containsOnly((1 << size) - 1);
    }

    @AfterEach
    void awaitRanks() throws InterruptedException {
        // Ranks start further ones.
        for (int index = 0; index < ranks.size(); index++) {
            ranks.get(index).join();
        }
    }

    @ParameterizedTest
    @CsvSource({"file, auto, 0", "file, tcp, 1", "tcp, auto, 2", "tcp, tcp, 0"})
    void aReplacementGetsTheLostPlaceAndNoneOfItsMessages(String scheme, String links, int victim) throws Exception {
        address = scheme.equals("file") ? folder.resolve("store").toUri().toString() : address;
        transport = links;
        CountDownLatch sent = new CountDownLatch(2);
        for (int rank : new int[] {(victim + 1) % 3, (victim + 2) % 3}) {
            start(rank, 3, world -> {
                int other = 3 - victim - rank;
                world.sendString("for the predecessor", victim, 0);
                world.sendString("still there", other, 0);
                sent.countDown();
                ProcessGroup repaired = afterLoss(world).repair();
                assertThat(repaired.rank()).isEqualTo(rank);
                repaired.sendString("for the replacement", victim, 0);
                assertThat(world.recvString(other, 0)).isEqualTo("still there");
                assertThat(world.newcomers()).isEmpty();
                check(repaired, 3, victim);
            });
        }
        start(victim, 3, world -> {
                    sent.await();
                    die(world);
                })
                .join();
        start(victim, 3, world -> {
            assertThat(world.recvString((victim + 1) % 3, 0)).isEqualTo("for the replacement");
            assertThat(world.recvString((victim + 2) % 3, 0)).isEqualTo("for the replacement");
            check(world, 3, victim);
        });
        awaitRanks();
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aReplacementGetsInAlthoughTheSurvivorLeavesAtOnce() throws Exception {
        budgetBytes = 0;
        startAndLose(1, 2, world -> afterLoss(world).repair());
        start(1, 2, world -> assertThat(world.newcomers()).containsExactly(1));
    }

    @Test
    void aWorldOfOneGrowsTwiceAndNewcomersMayComeEarly() {
        start(1, 2, world -> {
            check(world, 2, 1);
            check(world.grow(4), 4, 2, 3);
        });
        start(0, 1, world -> {
            ProcessGroup two = world.grow(2);
            check(two, 2, 1);
            start(2, 4, early -> check(early, 4, 2, 3));
            start(3, 4, early -> check(early, 4, 2, 3));
            Thread.sleep(SHORT);
            ProcessGroup four = two.grow(4);
            assertThatThrownBy(two::repair).hasMessageContaining("was called on an old group");
            assertThatThrownBy(world::barrier).hasMessageContaining("a second repair() or grow() has ended it");
            two.close();
            check(four, 4, 2, 3);
        });
    }

    @Test
    void aShrunkGroupGrowsUnderItsOwnNumbers() throws Exception {
        CountDownLatch shrunk = new CountDownLatch(2);
        startAndLose(1, 3, world -> {
            assertThatThrownBy(() -> world.grow(4))
                    .isInstanceOfSatisfying(
                            PeerLostException.class,
                            lost -> assertThat(lost.rank()).isOne());
            ProcessGroup survivors = world.shrink();
            shrunk.countDown();
            ProcessGroup grown = survivors.grow(3);
            assertThat(grown.rank()).isEqualTo(world.rank() / 2);
            check(grown, 3, 2);
        });
        shrunk.await();
        start(2, 3, world -> check(world, 3, 2));
    }

    @Test
    void aNewcomerThatNeverComesIsAnErrorOnAllAndTheyCanGoOn() throws Exception {
        startAndLose(1, 4, world -> {
            ProcessGroup impatient = world.rank() == 2 ? world.withTimeout(SHORT) : world;
            afterLoss(world).shrink().barrier();
            assertThatThrownBy(impatient::repair)
                    .isInstanceOf(WaitTimeoutException.class)
                    .hasMessageContainingAll("repair() failed", "for rank 1", "WORLD_SIZE=4");
            assertThat(world.shrink().size()).isEqualTo(3);
            if (world.rank() == 0) {
                start(1, 4, late -> check(late, 4, 1));
            }
            check(world.repair(), 4, 1);
        });
    }

    @Test
    void aDeathDuringARepairMakesItWaitForOneMore() throws Exception {
        CompletableFuture<ProcessGroup> second = new CompletableFuture<>();
        Threads.Helper dying = start(0, 4, world -> {
            second.complete(afterLoss(world));
            assertThatThrownBy(world::repair).hasMessageContaining("a crash");
        });
        start(1, 4, world -> check(afterLoss(world).repair(), 4, 0, 2, 3));
        start(2, 4, RepairTest::die);
        start(3, 4, RepairTest::die);
        ranks.get(2).join();
        start(2, 4, world -> check(world, 4, 0, 2, 3));
        Thread.sleep(SHORT);
        die(second.get());
        dying.join();
        start(0, 4, world -> check(world, 4, 0, 2, 3));
        start(3, 4, world -> check(world, 4, 0, 2, 3));
    }

    @Test
    void aRankThatWaitsForASurvivorIsCalledToTheRepair() throws Exception {
        startAndLose(3, 4, world -> {
            Request receive = world.irecvNew(world.rank() + 1, 0);
            assertThatThrownBy(world.rank() == 0 ? receive::await : () -> receive.await(Duration.ofMinutes(1)))
                    .isInstanceOfSatisfying(
                            PeerLostException.class,
                            lost -> assertThat(lost.rank()).isEqualTo(3));
            receive.cancel();
            check(world.repair(), 4, 3);
        });
        start(3, 4, world -> check(world, 4, 3));
    }

    @Test
    void anInterruptEndsTheRepairOnAll() throws Exception {
        CountDownLatch lost = new CountDownLatch(1);
        start(0, 3, world -> {
            assertThatThrownBy(afterLoss(world)::repair).hasMessageContaining("interrupted");
            assertThat(world.shrink().size()).isEqualTo(2);
        });
        Threads.Helper interrupted = start(1, 3, world -> {
            afterLoss(world);
            lost.countDown();
            assertThatThrownBy(world::repair).isInstanceOf(WaitInterruptedException.class);
            assertThat(Thread.interrupted()).isTrue();
            assertThat(world.shrink().size()).isEqualTo(2);
        });
        start(2, 3, RepairTest::die);
        lost.await();
        Thread.sleep(SHORT);
        interrupted.interrupt();
    }

    @Test
    void aSurvivorThatComesAfterAnotherHasGivenUpIsToldSo() {
        CountDownLatch gaveUp = new CountDownLatch(1);
        start(0, 2, world -> {
            assertThatThrownBy(world.withTimeout(Duration.ofMillis(50))::repair)
                    .isInstanceOf(WaitTimeoutException.class);
            gaveUp.countDown();
            check(world.repair(), 2);
        });
        start(1, 2, world -> {
            gaveUp.await();
            assertThatThrownBy(world::repair)
                    .isInstanceOf(WaitTimeoutException.class)
                    .hasMessageContaining("rank 0");
            check(world.repair(), 2);
        });
    }

    @Test
    void wrongNewcomersAreTurnedAwayAndTheRepairGoesOn() throws Exception {
        startAndLose(2, 3, world -> check(afterLoss(world).repair(), 3, 2));
        assertThatThrownBy(() -> Rankwire.init(options(2, 3).token("another").build()))
                .hasMessageContaining("token");
        assertThatThrownBy(() -> Rankwire.init(options(2, 4).build())).hasMessageContaining("has the world size 4");
        assertThatThrownBy(() -> Rankwire.init(options(1, 3).build()))
                .hasMessageContaining("process " + ProcessHandle.current().pid() + " at 127.0.0.1 holds that rank");
        start(2, 3, world -> check(world, 3, 2));
    }

    @Test
    void ofTwoNewcomersForOnePlaceOneIsToldWhoHoldsIt() throws Exception {
        CountDownLatch running = new CountDownLatch(2);
        CountDownLatch told = new CountDownLatch(1);
        for (int rank = 0; rank < 2; rank++) {
            start(rank, 2, world -> {
                running.countDown();
                told.await();
                check(world.grow(3), 3, 2);
            });
        }
        running.await();
        Threads.runAll(Thread.ofPlatform(), 2, _ -> {
            try (ProcessGroup world = Rankwire.init(options(2, 3).build())) {
                check(world, 3, 2);
            } catch (RankwireException e) {
                assertThat(e).hasMessageContaining("holds that rank");
                told.countDown();
            }
        });
    }

    @Test
    void mistakesAreNamed() {
        for (int rank = 0; rank < 2; rank++) {
            start(rank, 2, world -> {
                assertThatThrownBy(() -> world.grow(1)).isInstanceOf(IllegalArgumentException.class);
                assertThatThrownBy(world.split(0, 0)::repair).hasMessageContaining("is for the whole job");
                assertThatThrownBy(() -> world.grow(3 + world.rank())).isInstanceOf(MismatchException.class);
                assertThatThrownBy(world.rank() == 0 ? world::shrink : world::repair)
                        .isInstanceOf(MismatchException.class);
                check(world, 2);
            });
        }
        assertThatThrownBy(() -> Rankwire.runLocal(2, ProcessGroup::repair)).hasMessageContaining("runLocal");
    }
}
