package io.rankwire.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rankwire.DType;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks in two executor JVMs. Whichever test comes first finds them still starting. */
@EnabledOnOs(OS.LINUX)
@Timeout(value = 4, unit = TimeUnit.MINUTES)
class ExecutorsTest {
    private static JavaSparkContext spark;
    private static JavaRDD<Long> numbers;

    @BeforeAll
    static void startSpark() throws IOException {
        spark = Sparks.start("local-cluster[2,1,1024]");
        numbers = spark.parallelize(List.of(1L, 2L, 3L, 4L), 2);
    }

    @AfterAll
    static void stopSpark() {
        List<ProcessHandle> executors = ProcessHandle.current().children().toList();
        spark.close();
        executors.forEach(executor -> executor.onExit().join());
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void tensorsPassBetweenExecutors(String transport) {
        List<long[]> results = RankwireSpark.mapPartitions(
                        numbers,
                        (world, rows) -> {
                            try (Tensor t = Tensor.full(DType.INT64, (double) rows.next(), 1 << 20)) {
                                world.allReduce(t, ReduceOp.SUM);
                                long pid = ProcessHandle.current().pid();
                                return List.of(new long[] {t.getLong(t.count() - 1), pid})
                                        .iterator();
                            }
                        },
                        options -> options.transport(transport))
                .collect();

        assertThat(results).extracting(result -> result[0]).containsExactly(4L, 4L);
        assertThat(results)
                .extracting(result -> result[1])
                .doesNotHaveDuplicates()
                .doesNotContain(ProcessHandle.current().pid());
    }

    @Test
    void theStageRunsAgainAfterRankZerosExecutorDies(@TempDir Path folder) {
        String report = folder.resolve("report").toString();
        JavaRDD<Long> results = RankwireSpark.mapPartitions(numbers, (world, rows) -> {
            if (TaskContext.get().stageAttemptNumber() == 0 && world.rank() == 0) {
                world.recvString(1, 0);
                Runtime.getRuntime().halt(1);
            }
            try {
                world.sendString("here", 0, 0);
                return Sparks.sum(world, rows);
            } catch (RuntimeException e) {
                Files.writeString(Path.of(report), e.toString());
                throw e;
            }
        });

        assertThat(results.collect()).containsExactly(10L, 10L);
        // Spark's kill races with the end of the connection.
        assertThat(Path.of(report)).content().containsAnyOf("PeerLostException", "Spark killed its task");
    }

    @Test
    void tooFewSlotsAreRefusedWithoutWaitingForExecutors() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RankwireSpark.mapPartitions(numbers.repartition(3), Sparks::sum))
                .withMessageContainingAll("3 partitions", "2 task slots")
                .withMessageNotContaining("still starting");
    }
}
