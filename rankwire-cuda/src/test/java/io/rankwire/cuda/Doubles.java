package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** Builds the doubles of NVIDIA's libraries where the loader finds them, unless the tests are to run on a real GPU. */
final class Doubles {
    static final boolean IN_USE = !Boolean.getBoolean("rankwire.test.gpu");
    static final Path SOURCES = Path.of("src/test/c").toAbsolutePath();

    private static boolean built;

    private Doubles() {}

    /** Makes sure that there are libraries to load. */
    static synchronized void provide() {
        if (IN_USE && !built) {
            Path folder = Path.of(System.getenv("LD_LIBRARY_PATH"));
            String driver = folder.resolve("libcuda.so.1").toString();
            library("cuda.c", "-Wl,-soname,libcuda.so.1", "-o", driver);
            library(
                    "nccl.c",
                    driver,
                    "-Wl,-soname,libnccl.so.2",
                    "-o",
                    folder.resolve("libnccl.so.2").toString());
            built = true;
        }
    }

    /** Skips a test that needs the doubles' counters or switches, if it runs on a real GPU. */
    static void require() {
        Assumptions.assumeTrue(IN_USE, "this test needs the doubles");
        provide();
    }

    private static void library(String source, String... more) {
        List<String> arguments =
                new ArrayList<>(List.of("-O2", "-fwrapv", "-fno-strict-aliasing", "-shared", "-fPIC", "-pthread"));
        arguments.addAll(List.of("-I" + SOURCES, SOURCES.resolve(source).toString()));
        arguments.addAll(List.of(more));
        gcc(arguments).assertSuccess();
    }

    static Child gcc(List<String> arguments) {
        boolean installed = Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
                .anyMatch(folder -> Files.isExecutable(Path.of(folder, "gcc")));
        if (!installed || !System.getProperty("os.name").equals("Linux")) {
            String absent = "the CUDA tests need Linux and gcc";
            assertThat(System.getenv("CI")).as(absent).isNotEqualTo("true");
            System.err.println("Skipping a test, as " + absent);
            Assumptions.abort(absent);
        }
        return new Child(Stream.concat(Stream.of("gcc"), arguments.stream()).toList(), Map.of());
    }
}
