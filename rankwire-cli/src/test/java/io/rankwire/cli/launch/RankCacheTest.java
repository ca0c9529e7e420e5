package io.rankwire.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RankCacheTest {
    @Test
    void theLibraryComesFirstUnlessTheProgramBringsItsOwn(@TempDir Path classes) throws IOException {
        ClassPath program = ClassPath.of(classes).then(ClassPath.library());
        assertThat(RankCache.classPath(program).entries())
                .startsWith(ClassPath.library().entries().toArray(Path[]::new))
                .endsWith(classes)
                .doesNotHaveDuplicates();

        Files.createFile(Files.createDirectories(classes.resolve("io/rankwire")).resolve("Rankwire.class"));
        assertThat(RankCache.classPath(program).entries()).startsWith(classes);
    }
}
