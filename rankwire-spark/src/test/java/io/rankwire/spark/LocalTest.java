package io.rankwire.spark;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import io.rankwire.WaitTimeoutException;
import io.rankwire.testing.Warnings;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.spark.Dependency;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Ranks as threads of the driver. The worlds' timeout is far beyond the tests', so a rank left waiting fails a test. */
public class LocalTest {
    /** What the tasks tell the test. */
    private static final BlockingQueue<String> EVENTS = new LinkedBlockingQueue<>();

    private static JavaSparkContext spark;
    private static JavaRDD<Long> numbers;

    @BeforeAll
    static void startSpark() throws IOException {
        spark = Sparks.start("local[2]");
        numbers = spark.parallelize(List.of(1L, 2L, 3L, 4L), 2);
    }

    @AfterAll
    static void stopSpark() {
        spark.close();
    }

    @AfterEach
    void everyWorldHasEnded() throws InterruptedException {
        EVENTS.clear();
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getName().startsWith("rankwire")) {
                assertThat(thread.join(Duration.ofSeconds(30)))
                        .as(thread.getName())
                        .isTrue();
            }
        }
    }

    @Test
    void partitionsAreRanksAndRunOnceForAllActions() {
        JavaRDD<String> results = RankwireSpark.mapPartitions(numbers, (world, rows) -> {
            EVENTS.add("ran");
            String first = "rank " + world.rank() + " of " + world.size() + " starts at " + rows.next();
            try (world) {
                return List.of(first, "rest " + Sparks.sum(world, rows).next()).iterator();
            }
        });

        assertThat(results.first()).isEqualTo("rank 0 of 2 starts at 1");
        assertThat(results.glom().collect())
                .containsExactly(
                        List.of("rank 0 of 2 starts at 1", "rest 6"), List.of("rank 1 of 2 starts at 3", "rest 6"));
        assertThat(results.union(results).count()).isEqualTo(8);
        assertThat(EVENTS).hasSize(2);
    }

    @Test
    void allRanksRunAgainWhenTheResultsOfOneAreLost() {
        JavaRDD<Long> results = RankwireSpark.mapPartitions(numbers, (world, rows) -> {
            EVENTS.add("rank " + world.rank());
            return Sparks.sum(world, rows);
        });
        assertThat(results.collect()).containsExactly(10L, 10L);
        EVENTS.clear();

        Dependency<?> shuffle =
                results.rdd().dependencies().head().rdd().dependencies().head();
        ((MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker())
                .unregisterMapOutput(
                        ((ShuffleDependency<?, ?, ?>) shuffle).shuffleId(),
                        1,
                        SparkEnv.get().blockManager().shuffleServerId());

        assertThat(results.collect()).containsExactly(10L, 10L);
        assertThat(EVENTS).containsExactlyInAnyOrder("rank 0", "rank 1");
    }

    @Test
    void anEmptyPartitionIsARankAndALazyResultMayUseTheWorld() {
        JavaRDD<Long> results = RankwireSpark.mapPartitions(
                spark.parallelize(List.of(7L), 2),
                (world, _) -> IntStream.range(0, 500)
                        .mapToObj(i ->
                                Sparks.sum(world, List.of((long) i).iterator()).next())
                        .iterator());

        assertThat(results.collect())
                .isEqualTo(
                        IntStream.range(0, 1000).mapToObj(i -> 2L * (i % 500)).toList());
    }

    @Test
    void onePartitionOrNoneIsFine() {
        assertThat(RankwireSpark.mapPartitions(numbers.repartition(1), Sparks::sum)
                        .collect())
                .containsExactly(10L);
        assertThat(RankwireSpark.mapPartitions(spark.<Long>emptyRDD(), Sparks::sum)
                        .collect())
                .isEmpty();
    }

    @Test
    void mapsADataset() {
        Dataset<Long> rows = SparkSession.builder().getOrCreate().range(0, 100, 1, 2);

        assertThat(RankwireSpark.mapPartitions(rows, Sparks::sum, Encoders.LONG())
                        .collectAsList())
                .containsExactly(4950L, 4950L);
    }

    /** A bean that is not serializable. */
    public static final class Score {
        private long points;

        public long getPoints() {
            return points;
        }

        public void setPoints(long points) {
            this.points = points;
        }
    }

    @Test
    void aDatasetsResultsNeedOnlyTheirEncoder() {
        Dataset<Long> rows = SparkSession.builder().getOrCreate().range(0, 4, 1, 2);

        assertThat(RankwireSpark.mapPartitions(rows, LocalTest::score, Encoders.bean(Score.class))
                        .collectAsList())
                .extracting(Score::getPoints)
                .containsExactly(0L, 1L, 102L, 103L);
    }

    private static Iterator<Score> score(ProcessGroup world, Iterator<Long> rows) {
        List<Score> scores = new ArrayList<>();
        rows.forEachRemaining(row -> {
            scores.add(new Score());
            scores.getLast().setPoints(100L * world.rank() + row);
        });
        return scores.iterator();
    }

    @Test
    void aFailureReachesThePeerAndTheRetryGetsNothingOfIt() {
        JavaRDD<String> results = RankwireSpark.mapPartitions(numbers, (world, _) -> {
            int attempt = TaskContext.get().stageAttemptNumber();
            world.sendString("attempt " + attempt, 1 - world.rank(), 0);
            if (attempt == 0 && world.rank() == 1) {
                world.probe(0);
                // Spark hears of the failure only after rank 0 has, so it was not Spark that told it.
                TaskContext.get().addTaskCompletionListener((TaskCompletionListener) _ -> awaitAnEvent());
                throw new IOException("the disk is full");
            }
            reportFailureOf(world::barrier);
            return List.of(world.recvString(1 - world.rank(), 0)).iterator();
        });

        assertThat(results.collect()).containsExactly("attempt 1", "attempt 1");
        assertThat(EVENTS).singleElement().asString().contains("PeerLostException", "the disk is full");
    }

    @Test
    void aDeadlockIsReportedAndEndsAtTheTimeoutSinceSparkHasThreadsOfItsOwn() {
        Warnings warnings = Warnings.fromNow();
        JavaRDD<Long> results = RankwireSpark.mapPartitions(
                numbers, LocalTest::waitForEachOther, options -> options.timeout(Duration.ofSeconds(3)));

        assertThatThrownBy(results::collect)
                .isInstanceOf(SparkException.class)
                .hasMessageContainingAll(WaitTimeoutException.class.getName(), "Cycle of waits: 0 -> 1 -> 0");
        assertThat(warnings.containing("Possible deadlock: ranks 0 and 1 wait on each other"))
                .isNotEmpty();
    }

    @Test
    void optionsApplyAndALastingFailureEndsTheJob() {
        JavaRDD<Long> results = RankwireSpark.mapPartitions(
                numbers,
                LocalTest::waitForEachOther,
                options -> options.embedded(false).timeout(Duration.ofMillis(500)));

        assertThatThrownBy(results::collect)
                .isInstanceOf(SparkException.class)
                .hasMessageContaining(WaitTimeoutException.class.getName());
    }

    @Test
    void cancellingTheJobStopsRanksThatNeverLookAtSpark() throws InterruptedException {
        JavaFutureAction<List<Long>> job =
                RankwireSpark.mapPartitions(numbers, LocalTest::trainForever).collectAsync();
        assertThat(List.of(EVENTS.take(), EVENTS.take())).containsOnly("started");

        job.cancel(false);

        assertThat(List.of(EVENTS.take(), EVENTS.take())).allMatch(event -> event.contains("Spark killed its task"));
    }

    @Test
    void aRankThatWaitsToStartEndsWhenItsPeerCannot() {
        JavaRDD<Long> results = RankwireSpark.mapPartitions(numbers, Sparks::sum, options -> {
            TaskContext task = TaskContext.get();
            if (task != null && task.stageAttemptNumber() == 0 && task.partitionId() == 1) {
                options.networkInterface("no-such-interface");
                EVENTS.add("spoiled");
            }
        });

        // The retry needs rank 0's slot, which waits for a rank that never calls.
        assertThat(results.collect()).containsExactly(10L, 10L);
        assertThat(EVENTS).containsExactly("spoiled");
    }

    @Test
    void tooFewSlotsAreRefusedBeforeAnyJob() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RankwireSpark.mapPartitions(numbers.repartition(3), Sparks::sum))
                .withMessageContainingAll("3 partitions", "2 task slots", "repartition(2)");
    }

    @Test
    void badArgumentsAreRefusedOnTheDriver() {
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> RankwireSpark.mapPartitions(numbers, Sparks::sum, options -> options.transport("udp")))
                .withMessageContaining("udp");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RankwireSpark.mapPartitions(numbers, null))
                .withMessage("the function is null");
    }

    private static Iterator<Long> waitForEachOther(ProcessGroup world, Iterator<Long> rows) {
        world.recv(Tensor.zeros(DType.INT8, 1), 1 - world.rank());
        return rows;
    }

    private static Iterator<Long> trainForever(ProcessGroup world, Iterator<Long> rows) {
        Tensor gradient = Tensor.wrap(new long[] {rows.next()});
        EVENTS.add("started");
        while (true) {
            reportFailureOf(() -> world.allReduce(gradient, ReduceOp.MAX));
        }
    }

    private static void awaitAnEvent() {
        long endNanos = System.nanoTime() + SECONDS.toNanos(30);
        while (EVENTS.isEmpty() && endNanos - System.nanoTime() > 0) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    private static void reportFailureOf(Runnable call) {
        try {
            call.run();
        } catch (RankwireException | IllegalStateException e) {
            EVENTS.add(e.toString());
            throw e;
        }
    }
}
