package io.rankwire.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.ProcessGroup;
import io.rankwire.testing.Poll;
import java.io.IOException;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.HashPartitioner;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.SparkStageInfo;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.rdd.RDD;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.RDDBlockId;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import scala.Option;

/** Results that differ with each attempt, of which one partition is lost after the other has been used. */
class AttemptsTest {
    private static final AtomicLong ATTEMPTS = new AtomicLong();
    private static final AtomicBoolean LOST = new AtomicBoolean();

    private static JavaSparkContext spark;

    @BeforeAll
    static void startSpark() throws IOException {
        spark = Sparks.start("local[2]");
    }

    @AfterAll
    static void stopSpark() {
        spark.close();
    }

    @BeforeEach
    void reset() {
        ATTEMPTS.set(0);
        LOST.set(false);
    }

    @Test
    void anActionThatHasTakenPartOfALostAttemptFails() {
        JavaRDD<Long> results = rdd();
        int shuffle = shuffleOf(results.rdd());

        assertThatThrownBy(results.map(result -> loseOnce(shuffle, result))::collect)
                .isInstanceOf(SparkException.class)
                .hasMessageContaining("indeterminate");
    }

    @Test
    void aLaterStageOfAnRddIsRepeatedInFull() {
        JavaRDD<Long> results = rdd();
        int shuffle = shuffleOf(results.rdd());

        assertThat(shuffled(results.map(result -> loseOnce(shuffle, result))).collect())
                .containsExactly(2L, 2L);
    }

    @Test
    void aBroadcastIsNotJoinedWithAnotherAttempt() {
        assertRefused(joinedWithItsBroadcast(dataset()));
    }

    @Test
    void norIsThatOfADatasetMadeFromAnRdd() {
        assertRefused(joinedWithItsBroadcast(
                SparkSession.builder().getOrCreate().createDataset(rdd().rdd(), Encoders.LONG())));
    }

    @Test
    void twoAdaptiveShufflesDoNotComeFromTwoAttempts() {
        Dataset<Long> results = dataset();

        assertRefused(results.repartition(3).union(losingOnce(results).repartition(2)));
    }

    @Test
    void theRanksOfADatasetRunAgainIfOneHasFailed() {
        Dataset<Long> results = RankwireSpark.mapPartitions(
                SparkSession.builder().getOrCreate().range(0, 2, 1, 2),
                (world, rows) -> {
                    Iterator<Long> result = numberOfAttempt(world, rows);
                    if (world.rank() == 1 && !LOST.getAndSet(true)) {
                        throw new IllegalStateException("the first attempt fails");
                    }
                    return result;
                },
                Encoders.LONG());

        assertThat(results.collectAsList()).containsExactly(2L, 2L);
    }

    @Test
    void aLaterStageThatAnEarlierActionRanIsRepeatedInFull() {
        JavaRDD<Long> results = rdd();
        JavaRDD<Long> later = shuffled(results);
        assertThat(later.collect()).containsExactly(1L, 1L);

        loseSecondOutput(shuffleOf(results.rdd()));
        loseSecondOutput(shuffleOf(later.rdd()));

        assertThat(later.collect()).containsExactly(2L, 2L);
    }

    @Test
    void cachedPartitionsOfAnEarlierAttemptAreDropped() {
        JavaRDD<Long> cached = rdd().map(result -> 10 * result).cache();
        JavaRDD<Long> unrelated = spark.parallelize(List.of(1L), 1).cache();
        assertThat(cached.union(unrelated).collect()).containsExactly(10L, 10L, 1L);

        loseSecondPartition(cached.id(), shuffleOf(cached.rdd()));

        assertThat(cached.collect()).containsExactly(20L, 20L);
        assertThat(SparkEnv.get().blockManager().master().contains(new RDDBlockId(unrelated.id(), 0)))
                .isTrue();
    }

    @Test
    void cachedPartitionsOfADatasetAreNotCompletedFromAnotherAttempt() {
        Dataset<Long> results = dataset();
        int shuffle = shuffleOf(results.rdd());
        Dataset<Long> cached = results.select("value").as(Encoders.LONG()).cache();
        assertThat(cached.collectAsList()).containsExactly(1L, 1L);

        loseSecondPartition(Collections.max(spark.getPersistentRDDs().keySet()), shuffle);

        assertRefused(cached);
    }

    private static void assertRefused(Dataset<?> plan) {
        assertThatThrownBy(plan::collectAsList).hasMessageContainingAll("were lost", "call mapPartitions again");
        assertThat(ATTEMPTS).hasValue(1);
    }

    /** No task of the join gets the first attempt's results, so Spark itself sees no reason to fail. */
    private static Dataset<?> joinedWithItsBroadcast(Dataset<Long> results) {
        int shuffle = shuffleOf(results.rdd());
        MapFunction<Long, Long> losing = result -> {
            if (result == 1) {
                throw fetchFailure(shuffle);
            }
            return result;
        };
        return results.map(losing, Encoders.LONG()).toDF("a").crossJoin(functions.broadcast(results.toDF("b")));
    }

    private static Dataset<Long> losingOnce(Dataset<Long> results) {
        int shuffle = shuffleOf(results.rdd());
        return results.map((MapFunction<Long, Long>) result -> loseOnce(shuffle, result), Encoders.LONG());
    }

    private static JavaRDD<Long> rdd() {
        return RankwireSpark.mapPartitions(spark.parallelize(List.of(1L, 2L), 2), AttemptsTest::numberOfAttempt);
    }

    private static Dataset<Long> dataset() {
        return RankwireSpark.mapPartitions(
                SparkSession.builder().getOrCreate().range(0, 2, 1, 2), AttemptsTest::numberOfAttempt, Encoders.LONG());
    }

    private static Iterator<Long> numberOfAttempt(ProcessGroup world, Iterator<Long> rows) {
        return Sparks.sum(
                world,
                List.of(world.rank() == 0 ? ATTEMPTS.incrementAndGet() : 0L).iterator());
    }

    /** Unlike {@code repartition}, this does not itself declare its output indeterminate. */
    private static JavaRDD<Long> shuffled(JavaRDD<Long> results) {
        return results.keyBy(_ -> 0).partitionBy(new HashPartitioner(1)).values();
    }

    private static int shuffleOf(RDD<?> results) {
        return results.dependencies().head() instanceof ShuffleDependency<?, ?, ?> shuffle
                ? shuffle.shuffleId()
                : shuffleOf(results.dependencies().head().rdd());
    }

    /** What the loss of an executor does between two actions. */
    private static void loseSecondPartition(int cachedRdd, int shuffle) {
        SparkEnv.get().blockManager().removeBlock(new RDDBlockId(cachedRdd, 1), true);
        loseSecondOutput(shuffle);
    }

    private static void loseSecondOutput(int shuffle) {
        SparkEnv env = SparkEnv.get();
        ((MapOutputTrackerMaster) env.mapOutputTracker())
                .unregisterMapOutput(shuffle, 1, env.blockManager().shuffleServerId());
    }

    /** What it does during one: the second task cannot fetch its input, when the first has finished. */
    private static Long loseOnce(int shuffle, Long result) throws FetchFailedException {
        if (TaskContext.getPartitionId() == 1 && !LOST.getAndSet(true)) {
            int stage = TaskContext.get().stageId();
            Poll.until("the first task to finish", () -> {
                SparkStageInfo info = spark.statusTracker().getStageInfo(stage);
                return info != null && info.numCompletedTasks() == 1;
            });
            throw fetchFailure(shuffle);
        }
        return result;
    }

    private static FetchFailedException fetchFailure(int shuffle) {
        // The only real executor must stay, with the first task's output.
        BlockManagerId gone = BlockManagerId.apply("gone", "127.0.0.1", 1, Option.empty());
        return new FetchFailedException(gone, shuffle, 1, 1, 1, "lost", null);
    }
}
