package io.rankwire.spark;

import io.rankwire.WaitInterruptedException;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;

/** Refuses a stage whose tasks cannot all run at once, which Spark itself would retry for ten minutes. */
final class Slots {
    private static final String PATIENCE = "spark.scheduler.maxRegisteredResourcesWaitingTime";
    private static final long POLL_MILLIS = 50;
    private static final Pattern LOCAL_CLUSTER = Pattern.compile("local-cluster\\[\\s*(\\d+)\\s*,\\s*(\\d+).*");

    private Slots() {}

    /** Returns once there is a slot for each partition. It waits only for executors that may still be starting. */
    static void require(RDD<?> input) {
        SparkContext spark = input.context();
        SparkConf conf = spark.getConf();
        if (!spark.isLocal() && conf.getBoolean("spark.dynamicAllocation.enabled", false)) {
            // Spark refuses barrier stages then, and says so itself.
            return;
        }
        int ranks = input.getNumPartitions();
        ResourceProfile profile = input.getResourceProfile();
        OptionalInt promised = OptionalInt.empty();
        if (profile == null) {
            profile = spark.resourceProfileManager().defaultResourceProfile();
            promised = promised(conf);
        }
        if (promised.orElse(ranks) < ranks) {
            throw tooFew(ranks, promised.getAsInt(), "");
        }
        // Executors that were asked for may be replacing lost ones. Otherwise only a young application is still
        // growing.
        long sinceMillis = promised.isPresent() ? System.currentTimeMillis() : spark.startTime();
        long endMillis = sinceMillis + conf.getTimeAsMs(PATIENCE, "30s");
        for (int slots; (slots = spark.maxNumConcurrentTasks(profile)) < ranks; pause()) {
            if (spark.isLocal()) {
                throw tooFew(ranks, slots, "");
            }
            if (System.currentTimeMillis() >= endMillis) {
                throw tooFew(ranks, slots, ". If executors are still starting, raise " + PATIENCE);
            }
        }
    }

    /** Returns the most tasks that the cores which the application asked for can run, if its settings say. */
    static OptionalInt promised(SparkConf conf) {
        String master = conf.get("spark.master");
        Matcher localCluster = LOCAL_CLUSTER.matcher(master);
        int cores = 0;
        if (localCluster.matches()) {
            cores = Integer.parseInt(localCluster.group(1)) * Integer.parseInt(localCluster.group(2));
        } else if (master.startsWith("spark://")) {
            cores = conf.getInt("spark.cores.max", 0);
        } else if (master.equals("yarn") || master.startsWith("k8s://")) {
            cores = conf.getInt("spark.executor.instances", 0) * conf.getInt("spark.executor.cores", 0);
        }
        return cores == 0 ? OptionalInt.empty() : OptionalInt.of((int) (cores / conf.getDouble("spark.task.cpus", 1)));
    }

    private static IllegalArgumentException tooFew(int ranks, int slots, String advice) {
        return new IllegalArgumentException("the input has " + ranks
                + " partitions, which must all run at once, but Spark "
                + "has " + slots + (slots == 1 ? " task slot; " : " task slots; ")
                + (slots > 0 ? "call repartition(" + slots + ") on it, or " : "") + "give the application more cores"
                + advice);
    }

    private static void pause() {
        try {
            Thread.sleep(POLL_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new WaitInterruptedException("the driver was interrupted while it waited for Spark's executors");
        }
    }
}
