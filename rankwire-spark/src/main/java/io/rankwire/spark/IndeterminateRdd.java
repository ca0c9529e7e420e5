package io.rankwire.spark;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.Partition;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.ActiveJob;
import org.apache.spark.scheduler.ShuffleMapStage;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.util.CollectionAccumulator;
import scala.Enumeration;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * The results of the ranks, marked as differing between attempts: a function may draw random numbers, receive from any rank,
 * or read rows that arrive in another order. Spark then never keeps part of one attempt. It runs all ranks again, and either
 * repeats the later stages in full or fails the job.
 *
 * <p>That holds within one job. Spark SQL runs each broadcast and each adaptive shuffle of an action as a job of its own, and
 * keeps their results out of the scheduler's reach. So for a dataset the ranks do not run again once an attempt is complete.
 */
final class IndeterminateRdd<T> extends RDD<T> {
    private static final long serialVersionUID = 1L;

    private final boolean ofDataset;

    /** Names the attempt of each task that has succeeded. */
    private final CollectionAccumulator<String> successes;

    private IndeterminateRdd(JavaRDD<T> results, boolean ofDataset) {
        super(results.rdd(), results.classTag());
        this.ofDataset = ofDataset;
        this.successes = results.context().collectionAccumulator();
    }

    static <T> JavaRDD<T> of(JavaRDD<T> results, boolean ofDataset) {
        return new IndeterminateRdd<>(results, ofDataset).toJavaRDD();
    }

    @Override
    public Enumeration.Value getOutputDeterministicLevel() {
        return DeterministicLevel.INDETERMINATE();
    }

    @Override
    public Partition[] getPartitions() {
        return firstParent(elementClassTag()).partitions();
    }

    @Override
    public Iterator<T> compute(Partition partition, TaskContext task) {
        successes.add(task.stageId() + "." + task.stageAttemptNumber());
        return firstParent(elementClassTag()).iterator(partition, task);
    }

    /** The scheduler asks this on the driver as it submits an attempt, and has no other call for that moment. */
    @Override
    public Seq<String> getPreferredLocations(Partition partition) {
        if (hasCompleteAttempt() && (ofDataset || isNeededBySql())) {
            throw new IllegalStateException(
                    "the results of RankwireSpark.mapPartitions were lost, as with an executor, and"
                            + " its ranks will not run again, since Spark SQL could mix the results of two attempts; call"
                            + " mapPartitions again, and checkpoint results that must outlast an executor");
        }
        if (partition.index() == 0) {
            discardDerivedData();
        }
        return super.getPreferredLocations(partition);
    }

    private boolean hasCompleteAttempt() {
        List<String> attempts = successes.value();
        return attempts.stream()
                .distinct()
                .anyMatch(attempt -> Collections.frequency(attempts, attempt) >= getNumPartitions());
    }

    /** A program can make a dataset from an RDD's results. */
    private boolean isNeededBySql() {
        for (ActiveJob job :
                CollectionConverters.asJava(context().dagScheduler().activeJobs())) {
            if (job.properties() != null
                    && job.properties().getProperty(SQLExecution.EXECUTION_ID_KEY()) != null
                    && isAncestorOf(job.finalStage().rdd())) {
                return true;
            }
        }
        return false;
    }

    /**
     * Spark's own rollback covers only the stages that the current job has run. It would keep cached partitions, and the
     * shuffle files of an earlier job, and compute just the lost ones from the new attempt.
     */
    private void discardDerivedData() {
        SparkEnv env = context().env();
        for (RDD<?> cached :
                CollectionConverters.asJava(context().getPersistentRDDs().values())) {
            if (isAncestorOf(cached)) {
                env.blockManager().master().removeRdd(cached.id(), false);
            }
        }
        for (ShuffleMapStage stage : CollectionConverters.asJava(
                context().dagScheduler().shuffleIdToMapStage().values())) {
            if (stage.numAvailableOutputs() > 0 && isAncestorOf(stage.rdd())) {
                ((MapOutputTrackerMaster) env.mapOutputTracker())
                        .unregisterAllMapAndMergeOutput(stage.shuffleDep().shuffleId());
            }
        }
    }

    private boolean isAncestorOf(RDD<?> descendant) {
        Set<Integer> seen = new HashSet<>();
        Deque<RDD<?>> pending = new ArrayDeque<>(List.of(descendant));
        while (!pending.isEmpty()) {
            RDD<?> next = pending.pop();
            // An RDD is made after its parents, so earlier ones cannot lead here.
            if (next.id() >= id() && seen.add(next.id())) {
                CollectionConverters.asJava(next.dependencies()).forEach(dependency -> pending.push(dependency.rdd()));
            }
        }
        return seen.contains(id());
    }
}
