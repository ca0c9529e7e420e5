package io.rankwire.dist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The archive, unpacked in a read-only folder whose path has spaces, and called through a relative link. */
class PackageTest {
    private static final String VERSION = System.getProperty("rankwire.version");

    @TempDir
    static Path folder;

    private static Path home;
    private static Path link;
    private static List<Path> unpacked;

    @BeforeAll
    static void unpack() throws IOException {
        Path parent = Files.createDirectory(folder.resolve("my tools")).toRealPath();
        Command.of("tar", "-xzf", Command.CHECKOUT.resolve("target/rankwire-" + VERSION + ".tar.gz"))
                .in(parent)
                .run()
                .assertSuccess();
        home = parent.resolve("rankwire-" + VERSION);
        unpacked = filesUnder(home);
        Command.of("chmod", "-R", "a-w", home).run().assertSuccess();
        link = Files.createSymbolicLink(
                folder.resolve("rankwire"), Path.of("my tools", "rankwire-" + VERSION, "bin", "rankwire"));

        Path maven = Files.createDirectory(folder.resolve("bin")).resolve("mvn");
        Files.writeString(maven, "#!/bin/sh\necho the package needs no Maven >&2\nexit 1\n");
        assertThat(maven.toFile().setExecutable(true)).isTrue();
    }

    /** Permissions do not stop root, so this looks too. */
    @AfterAll
    static void wroteNothingInItsFolder() throws IOException {
        Command.of("chmod", "-R", "u+w", home).run().assertSuccess();
        assertThat(filesUnder(home)).isEqualTo(unpacked);
    }

    @Test
    void runsAnExample() throws IOException {
        Result result = rankwire("run", "-n", 3, home.resolve("examples/Ring.java"))
                .run()
                .assertSuccess();
        assertThat(result.linesOf(0)).containsExactly("rank 0 got [2.0]");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void ranksStartFromTheUsersCacheUnlessTheirOptionsMayNotSuitIt() throws IOException {
        assertThat(startsFromCache(probe("-J-Xmx1g", "-J-XX:+UseG1GC"))).isTrue();
        assertThat(startsFromCache(probe("-J-Xshare:off"))).isFalse();
        Result result = probe().env("JDK_JAVA_OPTIONS", "-Xshare:off").run().assertSuccess();
        assertThat(result.out()).isEqualTo("[0] false\n");
    }

    @Test
    void passesOverDamagedCachesInSilence() throws IOException {
        Path damaged = folder.resolve("damaged");
        for (Path cache : recordedCaches()) {
            Path copy = damaged.resolve(folder.resolve("my cache").relativize(cache));
            Files.createDirectories(copy.getParent());
            try (InputStream whole = Files.newInputStream(cache)) {
                Files.write(copy, whole.readNBytes(1 << 20));
            }
        }
        assertThat(startsFromCache(probe().env("XDG_CACHE_HOME", damaged))).isFalse();
    }

    @Test
    void leavesTheCachesAloneOnceAJarHasChanged() throws IOException {
        recordedCaches();
        Command traced = Command.of("bash", "-x", link, "--version").env("XDG_CACHE_HOME", folder.resolve("my cache"));
        assertThat(traced.run().assertSuccess().err()).contains("launcher.aot", "-XX:AOTCache=");

        Path jar = jar("lib", "gloo");
        FileTime built = Files.getLastModifiedTime(jar);
        Files.setLastModifiedTime(jar, FileTime.fromMillis(0));
        try {
            assertThat(traced.run().assertSuccess().err()).doesNotContain("-XX:AOTCache=", "rankCache=");
        } finally {
            Files.setLastModifiedTime(jar, built);
        }
    }

    @Test
    void runsWithoutACache() throws IOException {
        Path program = Files.writeString(folder.resolve("Hello.java"), "void main() { IO.println(\"hello\"); }");
        Result result =
                rankwire("run", program).env("XDG_CACHE_HOME", program).run().assertSuccess();
        assertThat(result.out()).isEqualTo("[0] hello\n");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void theClassPathHasTheBackendsButNotTheAdapters() throws IOException {
        String printed = rankwire("classpath").run().assertSuccess().out().strip();
        assertThat(ClassPath.parse(printed).entries())
                .containsExactly(jar("lib", "core"), jar("lib", "cuda"), jar("lib", "gloo"));
        assertThat(filesUnder(home.resolve("lib/adapters")))
                .containsExactly(jar("lib/adapters", "djl"), jar("lib/adapters", "spark"));
        assertThat(filesUnder(home.resolve("libexec")))
                .map(file -> file.getFileName().toString().replaceAll("-\\d.*", ""))
                .containsExactly(
                        "HdrHistogram", "command.sh", "jackson-core", "picocli", "rankwire-cli", "toolchain.sh");
    }

    @Test
    void tellsItsVersion() {
        assertThat(rankwire("--version").run().assertSuccess().out()).startsWith("rankwire " + VERSION + "\nJava ");
    }

    @Test
    void bashCompletesCommandsAndOptions() {
        String script = """
                source <("$0" completion)
                complete_line() {
                    COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=($1) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                    _complete_rankwire
                    echo "${COMPREPLY[@]}"
                }
                complete_line 'rankwire doc'
                complete_line 'rankwire run --transp'
                """;
        assertThat(Command.of("bash", "-c", script, link)
                        .run()
                        .assertSuccess()
                        .out()
                        .lines())
                .containsExactly("doctor", "--transport");
    }

    private static List<Path> recordedCaches() throws IOException {
        if (!Files.exists(folder.resolve("my cache"))) {
            rankwire("run", "true").run().assertSuccess();
        }
        List<Path> caches = filesUnder(folder.resolve("my cache"));
        assertThat(caches).map(file -> file.getFileName().toString()).containsExactly("launcher.aot", "rank.jsa");
        return caches;
    }

    /** A job whose rank prints whether its JVM has mapped the ranks' cache. */
    private static Command probe(String... options) throws IOException {
        Path program = Files.writeString(folder.resolve("Probe.java"), """
                void main() throws IOException {
                    IO.println(Files.readString(Path.of("/proc/self/maps")).contains("rank.jsa"));
                }
                """);
        return rankwire(Stream.of(List.of("run"), List.of(options), List.of(program))
                .flatMap(List::stream)
                .toArray());
    }

    private static boolean startsFromCache(Command probe) {
        assumeTrue(Files.exists(Path.of("/proc/self/maps")), "the probe needs Linux");
        Result result = probe.run().assertSuccess();
        assertThat(result.err()).isEmpty();
        assertThat(result.out()).matches("\\[0] (true|false)\n");
        return result.out().contains("true");
    }

    private static Command rankwire(Object... args) {
        return Command.of(link, args)
                .in(folder)
                .env("XDG_CACHE_HOME", folder.resolve("my cache"))
                .env("PATH", folder.resolve("bin") + ":" + System.getenv("PATH"));
    }

    private static Path jar(String place, String module) {
        return home.resolve(place).resolve("rankwire-" + module + "-" + VERSION + ".jar");
    }

    private static List<Path> filesUnder(Path tree) throws IOException {
        try (Stream<Path> files = Files.walk(tree)) {
            return files.filter(Files::isRegularFile).sorted().toList();
        }
    }
}
