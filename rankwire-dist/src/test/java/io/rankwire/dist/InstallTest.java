package io.rankwire.dist;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@code ./build install} into a repository of its own, then builds and runs a separate Maven project. */
class InstallTest {
    private static final String VERSION = System.getProperty("rankwire.version");
    private static final Path JAVA_HOME = Path.of(System.getProperty("java.home"));

    /** Allows for a first build, which downloads its plugins. */
    private static final Duration BUILD_LIMIT = Duration.ofMinutes(5);

    @TempDir
    Path folder;

    private EmptyRepository repository;

    @BeforeEach
    void openRepository() throws IOException {
        repository = new EmptyRepository(folder.resolve("repository"));
    }

    @AfterEach
    void closeRepository() throws IOException {
        repository.close();
    }

    @Test
    @Timeout(700)
    void aSeparateProjectRunsOnTheClassPathAndOnTheModulePath() throws IOException {
        String useRepository = repository.mavenOption();
        Path checkout = Checkout.copyTo(folder.resolve("a check out"));
        Command.of(checkout.resolve("build"), "-q", useRepository, "-pl", "rankwire-gloo", "-am", "install")
                .deadline(BUILD_LIMIT)
                .run()
                .assertSuccess();
        String jars =
                repository.folder().resolve("io/rankwire/rankwire-core/" + VERSION + "/rankwire-core-" + VERSION) + "-";
        assertThat(entriesOf(jars + "sources.jar")).contains("io/rankwire/Tensor.java");
        assertThat(entriesOf(jars + "javadoc.jar"))
                .contains("io.rankwire/io/rankwire/Tensor.html")
                .noneMatch(name -> name.contains("/internal/"));

        Path project = folder.resolve("project");
        Command.of("cp", "-R", Command.CHECKOUT.resolve("rankwire-dist/src/test/project"), project)
                .run()
                .assertSuccess();
        Command.of("mvn", "-q", "--batch-mode", useRepository, "-Drankwire.version=" + VERSION, "compile")
                .in(project)
                .env("JAVA_HOME", JAVA_HOME)
                .env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1")
                .deadline(BUILD_LIMIT)
                .run()
                .assertSuccess();

        ClassPath path = ClassPath.parse(project.resolve("target/classes") + ":" + project.resolve("target/lib/*"));
        List<Object> onClassPath = List.of("--enable-native-access=ALL-UNNAMED", "-cp", path, "example.Sum");
        List<Object> onModulePath =
                List.of("--enable-native-access=io.rankwire", "-p", path, "-m", "example/example.Sum");
        assertThat(sum(onClassPath, "rankwire", "shm")).isEqualTo("[3.0] [3.0] in null\n");
        assertThat(sum(onModulePath, "rankwire", "shm")).isEqualTo("[3.0] [3.0] in io.rankwire\n");
        assertThat(sum(onModulePath, "gloo", "tcp")).isEqualTo("[3.0] [3.0] in io.rankwire\n");
    }

    private static List<String> entriesOf(String jar) throws IOException {
        try (ZipFile file = new ZipFile(jar)) {
            return file.stream().map(ZipEntry::getName).toList();
        }
    }

    private static String sum(List<Object> program, String backend, String transport) throws IOException {
        Stream<String> args = Stream.of(backend, transport, "tcp://127.0.0.1:" + Ports.free());
        Result result = Command.of(
                        JAVA_HOME.resolve("bin/java"),
                        Stream.concat(program.stream(), args).toArray())
                .env(
                        "GLOO_SOCKET_IFNAME",
                        NetworkInterface.getByInetAddress(InetAddress.getLoopbackAddress())
                                .getName())
                .run()
                .assertSuccess();
        assertThat(result.err()).isEmpty();
        return result.out();
    }
}
