package io.rankwire.docs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.testing.Page;
import io.rankwire.testing.Snippets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("unit")
class SnippetsTest {
    /** These need Spark or DJL, so their own modules compile them. */
    private static final Set<String> ADAPTERS = Set.of("docs/spark.md", "docs/djl.md");

    /** What each page's fragments assume, besides a world. */
    private static final Map<String, String> CONTEXTS = Map.of(
            "docs/collectives.md", "ProcessGroup group; Tensor gradients; Tensor local;",
            "docs/gpu.md", "Tensor t; long stream;",
            "docs/guide.md", "Tensor mine; Tensor theirs; int peer; int rank;",
            "docs/porting.md", "ProcessGroup g; Tensor mine; Tensor theirs; int peer;",
            "docs/stores.md", "import io.rankwire.store.*; int rank; int worldSize;");

    @TempDir
    Path folder;

    @Test
    void everySnippetCompiles() throws IOException {
        Snippets snippets = new Snippets();
        for (Page page : Page.all()) {
            if (!ADAPTERS.contains(page.name())) {
                snippets.add(page, CONTEXTS.getOrDefault(page.name(), "") + " ProcessGroup world;");
            }
        }

        assertThat(snippets.compile(folder)).isEmpty();
    }

    @Test
    void aFaultIsReportedAtItsLineOfThePage() throws IOException {
        Path page = Files.writeString(folder.resolve("page.md"), "# Title\n\n```java\nRankwire.start();\n```\n");

        assertThat(new Snippets().add(new Page(page.toString()), "").compile(folder))
                .singleElement()
                .asString()
                .contains("page.md:4: ", "start()");
    }
}
