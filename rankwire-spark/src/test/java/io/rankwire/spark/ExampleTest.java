package io.rankwire.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExampleTest {
    @Test
    void logisticRegressionEqualsTheSingleProcessResult(@TempDir Path folder) throws Exception {
        Path out = folder.resolve("out");
        Path err = folder.resolve("err");
        Process example = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/java",
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        System.getProperty("rankwire.checkout") + "/examples/spark/LogisticRegression.java")
                .redirectOutput(out.toFile())
                .redirectError(err.toFile())
                .start();
        try {
            assertThat(example.waitFor()).as(Files.readString(err)).isZero();
        } finally {
            example.destroyForcibly();
        }

        List<double[]> weights =
                Files.readAllLines(out).stream().map(ExampleTest::numbers).toList();
        assertThat(weights).hasSize(3);
        assertThat(weights.get(0))
                .containsExactly(weights.get(1))
                .containsExactly(weights.get(2), within(1e-12))
                .containsExactly(new double[] {2, -1, 0.5, 0}, within(0.1));
    }

    private static double[] numbers(String line) {
        return Stream.of(line.replaceAll(".*\\[|]", "").split(", "))
                .mapToDouble(Double::parseDouble)
                .toArray();
    }
}
