import io.rankwire.*;
import io.rankwire.spark.RankwireSpark;
import java.io.Serializable;
import java.util.*;
import java.util.function.Consumer;
import java.util.stream.*;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.*;

/**
 * Fits a logistic regression in one Spark stage, whose tasks sum their gradients with allReduce, and again in one thread.
 *
 * <pre>
 * ./build -q -pl rankwire-spark -am package
 * SPARK_LOCAL_IP=127.0.0.1 ./rankwire run -cp "rankwire-spark/target/classes:$(cat rankwire-spark/target/classpath)" \
 *     examples/spark/LogisticRegression.java
 * </pre>
 */
public class LogisticRegression {
    static final double[] TRUE_WEIGHTS = {2, -1, 0.5, 0};
    static final int POINTS = 10_000;

    record Point(double[] x, double label) implements Serializable {}

    public static void main(String[] args) {
        List<Point> points = IntStream.range(0, POINTS).mapToObj(LogisticRegression::draw).toList();

        try (JavaSparkContext spark = new JavaSparkContext(settings())) {
            spark.setLogLevel("WARN");
            JavaRDD<double[]> fitted = RankwireSpark.mapPartitions(spark.parallelize(points, 2), (world, rows) -> {
                List<Point> mine = new ArrayList<>();
                rows.forEachRemaining(mine::add);
                double[] weights = fit(mine, gradient -> world.allReduce(Tensor.wrap(gradient), ReduceOp.SUM));
                return List.of(weights).iterator();
            });
            fitted.collect().forEach(weights -> System.out.println("on Spark:   " + Arrays.toString(weights)));
        }
        System.out.println("one thread: " + Arrays.toString(fit(points, _ -> {})));
    }

    /** Gradient descent. The second argument turns these points' gradient into that of all points. */
    static double[] fit(List<Point> points, Consumer<double[]> sumOverRanks) {
        double[] weights = new double[TRUE_WEIGHTS.length];
        for (int step = 0; step < 200; step++) {
            double[] gradient = new double[weights.length];
            for (Point point : points) {
                double error = probability(weights, point.x) - point.label;
                for (int i = 0; i < weights.length; i++) {
                    gradient[i] += error * point.x[i];
                }
            }
            sumOverRanks.accept(gradient);
            for (int i = 0; i < weights.length; i++) {
                weights[i] -= gradient[i] / POINTS;
            }
        }
        return weights;
    }

    static double probability(double[] weights, double[] x) {
        double score = 0;
        for (int i = 0; i < x.length; i++) {
            score += weights[i] * x[i];
        }
        return 1 / (1 + Math.exp(-score));
    }

    static Point draw(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        double[] x = DoubleStream.generate(random::nextGaussian).limit(TRUE_WEIGHTS.length).toArray();
        return new Point(x, random.nextDouble() < probability(TRUE_WEIGHTS, x) ? 1 : 0);
    }

    /** Unless spark-submit names a cluster, runs two tasks in this JVM, on loopback. */
    static SparkConf settings() {
        SparkConf conf = new SparkConf().setAppName("LogisticRegression");
        return conf.contains("spark.master")
                ? conf
                : conf.setMaster("local[2]")
                        .set("spark.driver.host", "127.0.0.1")
                        .set("spark.driver.bindAddress", "127.0.0.1")
                        .set("spark.ui.enabled", "false");
    }
}
