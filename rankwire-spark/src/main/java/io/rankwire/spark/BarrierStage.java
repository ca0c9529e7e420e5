package io.rankwire.spark;

import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import java.io.Serializable;
import java.util.Iterator;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.FlatMapFunction2;
import org.apache.spark.api.java.function.VoidFunction;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.Tuple2;

/** Builds, on the driver, the stage in which the ranks run. */
final class BarrierStage {
    static final VoidFunction<Options.Builder> DEFAULT_OPTIONS = _ -> {};

    private BarrierStage() {}

    /** Returns the stage without its end: pass it to {@link #finish}. */
    static <T, R> JavaRDD<R> begin(
            JavaRDD<T> input,
            FlatMapFunction2<ProcessGroup, Iterator<T>, R> function,
            VoidFunction<Options.Builder> options) {
        present(function, "the function");
        check(present(options, "the options"));
        Slots.require(present(input, "the input").rdd());
        return input.rdd()
                .barrier()
                .mapPartitions(new Unchanged<>(), false, input.classTag())
                .toJavaRDD()
                .mapPartitions(rows -> runRank(function, options, rows));
    }

    /**
     * The stage ends in a shuffle that sends each partition to itself, because Spark retries a barrier stage only if it
     * is not the job's last. The shuffle also frees later steps of the limits on such a stage, which refuses {@code first}
     * and {@code union}, and keeps a second action from running the function again.
     */
    static <R> JavaRDD<R> finish(JavaRDD<R> results, boolean ofDataset) {
        return IndeterminateRdd.of(results, ofDataset)
                .mapToPair(result -> new Tuple2<>(TaskContext.getPartitionId(), result))
                .partitionBy(new HashPartitioner(results.getNumPartitions()))
                .values();
    }

    private static <T, R> Iterator<R> runRank(
            FlatMapFunction2<ProcessGroup, Iterator<T>, R> function,
            VoidFunction<Options.Builder> options,
            Iterator<T> rows)
            throws Exception {
        Options.Builder builder = Options.builder().embedded(true);
        options.call(builder);
        ProcessGroup world = TaskWorld.join(BarrierTaskContext.get(), builder);
        return present(function.call(world, rows), "the iterator that the function returned on rank " + world.rank());
    }

    /** Finds a malformed option here, and not in each attempt of each task. */
    private static void check(VoidFunction<Options.Builder> options) {
        try {
            options.call(Options.builder());
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalArgumentException("the options cannot be set: " + e, e);
        }
    }

    static <T> T present(@Nullable T value, String name) {
        if (value == null) {
            throw new IllegalArgumentException(name + " is null");
        }
        return value;
    }

    /** Only Scala's API can mark a stage as a barrier, and the mark holds for the steps that follow in it. */
    private record Unchanged<T>() implements Function1<T, T>, Serializable {
        @Override
        public T apply(T rows) {
            return rows;
        }
    }
}
