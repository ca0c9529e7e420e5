package io.rankwire.spark;

import java.util.ArrayDeque;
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
import org.apache.spark.scheduler.ShuffleMapStage;
import scala.Enumeration;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * The results of the ranks, marked as differing between attempts: a function may draw random numbers, receive from any rank,
 * or read rows that arrive in another order. Spark then never keeps part of one attempt. It runs all ranks again, and either
 * repeats the later stages in full or fails the job.
 */
final class IndeterminateRdd<T> extends RDD<T> {
    private static final long serialVersionUID = 1L;

    private IndeterminateRdd(JavaRDD<T> results) {
        super(results.rdd(), results.classTag());
    }

    static <T> JavaRDD<T> of(JavaRDD<T> results) {
        return new IndeterminateRdd<>(results).toJavaRDD();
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
        return firstParent(elementClassTag()).iterator(partition, task);
    }

    /** The scheduler asks this on the driver as it submits an attempt, and has no other call for that moment. */
    @Override
    public Seq<String> getPreferredLocations(Partition partition) {
        if (partition.index() == 0) {
            discardDerivedData();
        }
        return super.getPreferredLocations(partition);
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
