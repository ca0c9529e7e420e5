package io.rankwire.spark;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.SparkConf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SlotsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            master=local-cluster[3,2,1024]                                | 6
            master=local-cluster[3,2,1024] task.cpus=2                    | 3
            master=spark://localhost:7077 cores.max=8                     | 8
            master=spark://localhost:7077 executor.instances=2            | -1
            master=yarn executor.instances=4 executor.cores=3 cores.max=1 | 12
            master=k8s://localhost executor.instances=4 executor.cores=2  | 8
            master=yarn executor.cores=3                                  | -1
            """)
    void readsWhatEachClusterManagerWasAskedFor(String settings, int slots) {
        SparkConf conf = new SparkConf(false);
        for (String setting : settings.split(" ", -1)) {
            String[] parts = setting.split("=", 2);
            conf.set("spark." + parts[0], parts[1]);
        }

        assertThat(Slots.promised(conf).orElse(-1)).isEqualTo(slots);
    }
}
