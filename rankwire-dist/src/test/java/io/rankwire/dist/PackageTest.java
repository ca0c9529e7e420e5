package io.rankwire.dist;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.launch.ClassPath;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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
    void runsAnExampleAndKeepsItsClassArchiveInTheUsersCache() throws IOException {
        Result result = rankwire("run", "-n", 3, home.resolve("examples/Ring.java"))
                .run()
                .assertSuccess();
        assertThat(result.linesOf(0)).containsExactly("rank 0 got [2.0]");
        assertThat(result.err()).isEmpty();
        assertThat(filesUnder(folder.resolve("my cache"))).anyMatch(file -> file.endsWith("classes.jsa"));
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
