package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.testing.Page;
import io.rankwire.testing.Snippets;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SnippetsTest {
    private static final String CONTEXT = """
            import ai.djl.ndarray.*;
            import ai.djl.ndarray.types.*;
            import ai.djl.training.*;
            import ai.djl.training.dataset.*;
            import io.rankwire.djl.*;
            ProcessGroup world; Trainer trainer; Shape inputShape; int epochs; int stepsPerEpoch; RandomAccessDataset dataset;
            NDArray array; NDManager manager;
            """;

    @Test
    void everySnippetCompiles(@TempDir Path output) throws IOException {
        assertThat(new Snippets().add(new Page("docs/djl.md"), CONTEXT).compile(output))
                .isEmpty();
    }
}
