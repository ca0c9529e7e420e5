package io.rankwire.cli.launch.program;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.launch.job.ClassPath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("unit")
class StartupCacheTest {
    @Test
    void theLibraryComesFirstUnlessTheProgramBringsItsOwn(@TempDir Path classes) throws IOException {
        ClassPath program = ClassPath.of(classes).then(ClassPath.library());
        assertThat(StartupCache.classPath(program).entries())
                .startsWith(ClassPath.library().entries().toArray(Path[]::new))
                .endsWith(classes)
                .doesNotHaveDuplicates();

        Files.createFile(Files.createDirectories(classes.resolve("io/rankwire")).resolve("Rankwire.class"));
        assertThat(StartupCache.classPath(program).entries()).startsWith(classes);
    }
}
