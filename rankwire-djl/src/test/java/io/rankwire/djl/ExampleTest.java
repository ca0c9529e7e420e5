package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExampleTest extends OnPyTorch {
    private static final String EXAMPLE = System.getProperty("rankwire.checkout") + "/examples/djl/Classifier.java";

    @Test
    void twoProcessesStayIdenticalAndMatchOneOnTheDoubledBatch(@TempDir Path two, @TempDir Path one) throws Exception {
        List<String> outputs = Ranks.run(2, two, EXAMPLE, two.toString());
        Ranks.run(1, one, EXAMPLE, one.toString());

        assertThat(outputs)
                .allSatisfy(output -> assertThat(Integer.parseInt(output.replace(" of 1024 right", "")))
                        .isGreaterThan(1000));
        assertThat(two.resolve("rank-1")).hasSameBinaryContentAs(two.resolve("rank-0"));
        assertThat(parameters(two)).hasSize(195).containsExactly(parameters(one), within(1e-4f));
    }

    private float[] parameters(Path folder) throws IOException {
        NDList arrays = NDList.decode(manager, Files.readAllBytes(folder.resolve("rank-0")));
        return NDArrays.concat(new NDList(arrays.stream().map(NDArray::flatten).toList()))
                .toFloatArray();
    }
}
