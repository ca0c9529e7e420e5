package io.rankwire.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.testing.Page;
import io.rankwire.testing.Snippets;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SnippetsTest {
    private static final String CONTEXT = """
            import io.rankwire.spark.*;
            import org.apache.spark.api.java.*;
            JavaRDD<Long> numbers;
            """;

    @Test
    void everySnippetCompiles(@TempDir Path output) throws IOException {
        assertThat(new Snippets().add(new Page("docs/spark.md"), CONTEXT).compile(output))
                .isEmpty();
    }
}
