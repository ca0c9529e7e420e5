import io.rankwire.*;
import io.rankwire.spark.RankwireSpark;
import java.util.*;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.*;
import org.apache.spark.broadcast.Broadcast;

/**
 * Times how one iteration of gradient descent sums a 32 MiB gradient and gets the result to every task: with treeAggregate
 * and a broadcast, and with allReduce. Both run in one application, and both fill the gradient anew in each iteration.
 */
public class Aggregation {
    static final int ELEMENTS = (32 << 20) / Double.BYTES;
    static final int RANKS = 2;
    static final int WARM_UP = 4;
    static final int SAMPLES = 9;

    public static void main(String[] args) {
        SparkConf conf = new SparkConf()
                .setAppName("Aggregation")
                .setMaster("local-cluster[" + RANKS + ",1,2048]")
                .set("spark.driver.host", "127.0.0.1")
                .set("spark.driver.bindAddress", "127.0.0.1")
                .set("spark.ui.enabled", "false")
                .set("spark.log.level", "ERROR")
                .set("spark.executor.memory", "2g")
                .set("spark.executor.extraClassPath", System.getProperty("java.class.path"));
        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            JavaRDD<Integer> rows = spark.parallelize(Collections.nCopies(RANKS, 1), RANKS);
            // The first waits until all executors are there. During the last, Spark finishes removing the broadcasts.
            double shared = allReduce(rows, "shm");
            double tree = treeAggregate(spark, rows);
            double tcp = allReduce(rows, "tcp");
            System.out.println("| Aggregation | Milliseconds | Times faster |\n| --- | ---: | ---: |");
            System.out.printf("| `treeAggregate` and `broadcast` | %.1f | |%n", tree);
            System.out.printf("| `allReduce`, shared memory | %.1f | %.1f |%n", shared, tree / shared);
            System.out.printf("| `allReduce`, TCP | %.1f | %.1f |%n", tcp, tree / tcp);
        }
    }

    /** Sums a heap array, as Spark does, although an allocated tensor would travel faster. */
    static double allReduce(JavaRDD<Integer> rows, String transport) {
        JavaRDD<Double> medians = RankwireSpark.mapPartitions(
                rows,
                (world, _) -> {
                    double[] gradient = new double[ELEMENTS];
                    double[] weights = start();
                    return List.of(medianMillis(() -> {
                                fill(gradient, weights);
                                world.allReduce(Tensor.wrap(gradient), ReduceOp.SUM);
                                check(gradient, weights);
                            }))
                            .iterator();
                },
                options -> options.transport(transport));
        return Collections.max(medians.collect());
    }

    /** As in MLlib, the zero is not sent: each task allocates its own sum. */
    static double treeAggregate(JavaSparkContext spark, JavaRDD<Integer> rows) {
        double[] weights = start();
        return medianMillis(() -> {
            Broadcast<double[]> sent = spark.broadcast(weights);
            double[] gradient = rows.treeAggregate(
                    new double[0], (_, _) -> fill(new double[ELEMENTS], sent.value()), Aggregation::add);
            check(gradient, weights);
            sent.destroy();
        });
    }

    /** Random, because Spark compresses a broadcast and real weights do not shrink. */
    static double[] start() {
        return new SplittableRandom(1).doubles(ELEMENTS).toArray();
    }

    static double[] fill(double[] gradient, double[] weights) {
        System.arraycopy(weights, 0, gradient, 0, ELEMENTS);
        return gradient;
    }

    static double[] add(double[] sum, double[] other) {
        if (sum.length == 0 || other.length == 0) {
            return sum.length == 0 ? other : sum;
        }
        for (int i = 0; i < ELEMENTS; i++) {
            sum[i] += other[i];
        }
        return sum;
    }

    static void check(double[] gradient, double[] weights) {
        for (int i = 0; i < ELEMENTS; i += 4099) {
            if (gradient[i] != RANKS * weights[i]) {
                throw new AssertionError("element " + i + " is " + gradient[i] + ", not " + RANKS * weights[i]);
            }
        }
    }

    static double medianMillis(Runnable iteration) {
        double[] millis = new double[WARM_UP + SAMPLES];
        for (int i = 0; i < millis.length; i++) {
            long startNanos = System.nanoTime();
            iteration.run();
            millis[i] = (System.nanoTime() - startNanos) / 1e6;
        }
        Arrays.sort(millis, WARM_UP, millis.length);
        return millis[WARM_UP + SAMPLES / 2];
    }
}
