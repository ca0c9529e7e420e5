package io.rankwire.jobs;

import static io.rankwire.jobs.Outcomes.assertTalked;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.jobs.programs.Hello;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/**
 * The command lines of the rank programs. The tests start hundreds of them, and most of a short rank's time is its JVM's
 * start, so they start from an AOT cache.
 */
final class RankJvm {
    static final Path JAVA = Path.of(System.getProperty("java.home"), "bin", "java");

    static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

    /** A killed JVM would leave its counters' file behind. */
    private static final List<String> LIGHT =
            List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData");

    private static final Path TEST_CLASSES =
            ClassPath.holding(Hello.class).entries().getFirst();

    /** The library and the rank programs. The CUDA module is left out, so that {@code nccl} is not installed. */
    static final ClassPath CLASS_PATH = new ClassPath(Stream.concat(
                    Checkout.library().entries().stream()
                            .filter(jar -> !jar.getFileName().toString().startsWith("rankwire-cuda")),
                    Stream.of(packPrograms()))
            .toList());

    private static final Path CACHE = recordCache();

    private RankJvm() {}

    /** Returns the words of a command that runs a rank program. */
    static List<Object> command(Class<?> program, Object... args) {
        return commandWith(List.of(NATIVE_ACCESS, "-XX:AOTCache=" + CACHE), program, args);
    }

    static List<Object> withoutNativeAccess(Class<?> program, Object... args) {
        return commandWith(List.of("--illegal-native-access=deny"), program, args);
    }

    /** Returns those of one that has no cache, and no native access unless the flags grant it. */
    static List<Object> commandWith(List<String> flags, Class<?> program, Object... args) {
        return Stream.of(List.of(JAVA), flags, LIGHT, List.of("-cp", CLASS_PATH, program.getName()), List.of(args))
                .<Object>flatMap(List::stream)
                .toList();
    }

    /** A cache holds only classes that come from jars. */
    private static Path packPrograms() {
        Path jar = TEST_CLASSES.resolveSibling("rank-programs.jar");
        String[] words = {
            "-cf",
            jar.toString(),
            "-C",
            TEST_CLASSES.toString(),
            Hello.class.getPackageName().replace('.', '/')
        };
        assertThat(ToolProvider.findFirst("jar").orElseThrow().run(System.out, System.err, words))
                .as("jar's exit code")
                .isZero();
        return jar;
    }

    private static Path recordCache() {
        Path cache = TEST_CLASSES.resolveSibling("rank-programs.aot");
        try (Job job = Job.tcp(2)) {
            Command recording =
                    job.command(0, commandWith(List.of(NATIVE_ACCESS, "-XX:AOTCacheOutput=" + cache), Hello.class));
            Command other = job.command(1, commandWith(List.of(NATIVE_ACCESS), Hello.class));
            assertTalked(List.of(job.start(recording), job.start(other)));
        }
        return cache;
    }
}
