package io.rankwire.spark;

import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import java.util.Iterator;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.FlatMapFunction2;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;

/**
 * Runs a function on all partitions at once, as the ranks of a world. Partition i is rank i.
 *
 * {@snippet :
 * JavaRDD<Long> totals = RankwireSpark.mapPartitions(numbers, (world, rows) -> {
 *     long[] sum = {0};
 *     rows.forEachRemaining(row -> sum[0] += row);
 *     world.allReduce(Tensor.wrap(sum), ReduceOp.SUM);
 *     return List.of(sum[0]).iterator();
 * });
 * }
 *
 * <p>The function runs when an action needs the result. Its world stays open until the iterator that it returns has been
 * read, and is closed for it. When a task fails or is killed its world is aborted, so its peers fail too, and Spark runs
 * all the partitions again in a new world. The results may then differ, so an action that has already taken some from the
 * earlier attempt fails. For a dataset the ranks do not run again once all have succeeded: an action that needs lost
 * results fails.
 *
 * <p>The results keep their partition and their order. They pass through a shuffle, so Spark must be able to serialize
 * those of an RDD. Those of a dataset need only their encoder.
 */
public final class RankwireSpark {
    private RankwireSpark() {}

    /**
     * Maps the partitions of an RDD.
     *
     * @throws IllegalArgumentException if Spark cannot run a task for every partition at once
     */
    public static <T, R> JavaRDD<R> mapPartitions(
            JavaRDD<T> input, FlatMapFunction2<ProcessGroup, Iterator<T>, R> function) {
        return mapPartitions(input, function, BarrierStage.DEFAULT_OPTIONS);
    }

    /**
     * Maps the partitions of an RDD, with options such as {@code options -> options.transport("tcp")}. The init method,
     * rank, world size and token are set afterwards, and cannot be chosen. {@link Options.Builder#embedded} starts
     * as true.
     *
     * @throws IllegalArgumentException if an option is malformed, or Spark cannot run a task for every partition at once
     */
    public static <T, R> JavaRDD<R> mapPartitions(
            JavaRDD<T> input,
            FlatMapFunction2<ProcessGroup, Iterator<T>, R> function,
            VoidFunction<Options.Builder> options) {
        return BarrierStage.finish(BarrierStage.begin(input, function, options), /* ofDataset= */ false);
    }

    /**
     * Maps the partitions of a dataset.
     *
     * @throws IllegalArgumentException if Spark cannot run a task for every partition at once
     */
    public static <T, R> Dataset<R> mapPartitions(
            Dataset<T> input, FlatMapFunction2<ProcessGroup, Iterator<T>, R> function, Encoder<R> encoder) {
        return mapPartitions(input, function, encoder, BarrierStage.DEFAULT_OPTIONS);
    }

    /**
     * Maps the partitions of a dataset, with {@linkplain #mapPartitions(JavaRDD, FlatMapFunction2, VoidFunction) options}.
     *
     * @throws IllegalArgumentException if an option is malformed, or Spark cannot run a task for every partition at once
     */
    public static <T, R> Dataset<R> mapPartitions(
            Dataset<T> input,
            FlatMapFunction2<ProcessGroup, Iterator<T>, R> function,
            Encoder<R> encoder,
            VoidFunction<Options.Builder> options) {
        BarrierStage.present(encoder, "the encoder");
        JavaRDD<T> rows = BarrierStage.present(input, "the input").javaRDD();
        return EncodedResults.finish(BarrierStage.begin(rows, function, options), encoder, input.sparkSession());
    }
}
