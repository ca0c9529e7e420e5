package io.rankwire.spark;

import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Starts Spark on loopback. The build sets the environment variables that this needs. */
final class Sparks {
    private Sparks() {}

    static JavaSparkContext start(String master) throws IOException {
        Path home = Path.of(System.getenv("SPARK_HOME"));
        Files.createDirectories(home.resolve("jars"));
        return new JavaSparkContext(new SparkConf()
                .setAppName("test")
                .setMaster(master)
                .set("spark.driver.host", "127.0.0.1")
                .set("spark.driver.bindAddress", "127.0.0.1")
                .set("spark.ui.enabled", "false")
                .set("spark.ui.liveUpdate.period", "0")
                .set("spark.sql.warehouse.dir", home.resolve("warehouse").toString())
                .set("spark.stage.maxConsecutiveAttempts", "2")
                .set("spark.scheduler.maxRegisteredResourcesWaitingTime", "100s")
                .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
                .set("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"));
    }

    /** Gives each rank the sum of all ranks' rows. */
    static Iterator<Long> sum(ProcessGroup world, Iterator<Long> rows) {
        long[] sum = {0};
        rows.forEachRemaining(row -> sum[0] += row);
        world.allReduce(Tensor.wrap(sum), ReduceOp.SUM);
        return List.of(sum[0]).iterator();
    }
}
