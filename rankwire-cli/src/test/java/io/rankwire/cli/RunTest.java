package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs that succeed: the kinds of program, what ranks are given, and what becomes of their output. */
class RunTest {
    @TempDir
    Path folder;

    @Test
    void ranksGetTheirPlaceTheOptionsAndAGuardedStore() {
        Path program = Sources.program(folder, """
                IO.println(Stream.of("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_RANK", "MASTER_ADDR",
                        "TORCHELASTIC_RESTART_COUNT", "TORCHELASTIC_USE_AGENT_STORE", "RANKWIRE_TRANSPORT",
                        "RANKWIRE_BACKEND").map(System::getenv).toList());
                IO.println(System.getProperty("answer") + " " + IO.readln());
                java.lang.foreign.MemorySegment.NULL.reinterpret(1);
                String token = System.getenv("RANKWIRE_TOKEN");
                IO.println(token.length() + " " + ProcessHandle.current().info().commandLine().get().contains(token));
                try (var store = connect()) {
                    store.set("from" + rank, "hello from " + rank);
                    IO.println(store.getString("from" + (1 - rank)));
                }
                """);
        Result result = rankwire("run", "-n", 2, "--transport", "tcp", "--backend=gloo", "-J-Danswer=a=b c", program)
                .input("typed\n")
                .run()
                .assertSuccess();
        assertThat(result.linesOf(0))
                .containsExactly(
                        "[0, 2, 0, 2, 0, 127.0.0.1, 0, True, tcp, gloo]", "a=b c typed", "64 false", "hello from 1");
        assertThat(result.linesOf(1))
                .containsExactly(
                        "[1, 2, 1, 2, 0, 127.0.0.1, 0, True, tcp, gloo]", "a=b c null", "64 false", "hello from 0");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void ranksGetTheTwoFlagsAndTheCacheButNoTuning() {
        Path program = Sources.program(folder, """
                java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments().forEach(IO::println);
                System.getenv().keySet().forEach(System.err::println);
                """);
        Result result =
                rankwire("run", "-n", 3, "--transport", "tcp", program).run().assertSuccess();
        assertThat(result.linesOf(0))
                .containsExactly(
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:SharedArchiveFile=" + Command.CHECKOUT.resolve("target/dist/rank.jsa"),
                        "-Xlog:aot*=off",
                        "-Xlog:cds*=off");
        String setByBash = "_|PWD|OLDPWD|SHLVL|JAVA_HOME";
        String describesTheJob = "(LOCAL_|GROUP_|ROLE_)?(RANK|WORLD_SIZE)|(MASTER|TORCHELASTIC|RANKWIRE)_.*";
        assertThat(result.errorLinesOf(0))
                .filteredOn(name -> System.getenv(name) == null && !name.matches(setByBash))
                .isNotEmpty()
                .allMatch(name -> name.matches(describesTheJob));
    }

    @ParameterizedTest
    @EnabledOnOs(OS.LINUX)
    @ValueSource(strings = {"-Dcollector=default", "-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"})
    void ranksStartFromTheCacheUnderTheCollectorOfTheUsersChoice(String option) {
        Path program = Sources.program(folder, """
                IO.println(Files.readString(Path.of("/proc/self/maps")).contains("rank.jsa"));
                """);
        Result result = rankwire("run", "-J" + option, program).run().assertSuccess();
        assertThat(result.out() + result.err()).isEqualTo("[0] true\n");
    }

    @Test
    void argumentsArriveUntouched() {
        Path program = Sources.program(folder, "for (String arg : args) IO.println(arg);");
        List<String> args = List.of(
                "--",
                "-n",
                "3",
                "--help",
                "@" + program,
                "@@x",
                "",
                "a b",
                "\"q\"",
                "-Jx",
                "${sys:user.dir}",
                "*",
                "--");
        Object[] command =
                Stream.concat(Stream.of("run", program), args.stream()).toArray();
        assertThat(rankwire(command).run().assertSuccess().linesOf(0)).isEqualTo(args);
    }

    @Test
    void linesStayWholeAndOnTheirOwnStream() {
        Path program = Sources.program(folder, """
                for (int i = 0; i < 200; i++) {
                    for (int part = 0; part < 10; part++) System.out.print(("" + rank).repeat(1000));
                    System.out.println();
                }
                System.err.print("no newline");
                """);
        Path logs = folder.resolve("new/logs");
        Result result =
                rankwire("run", "-n", 3, "--log-dir", logs, program).run().assertSuccess();
        assertThat(result.out().lines()).hasSize(600);
        for (int rank = 0; rank < 3; rank++) {
            String line = String.valueOf(rank).repeat(10_000);
            assertThat(result.linesOf(rank)).isEqualTo(Collections.nCopies(200, line));
            assertThat(result.errorLinesOf(rank)).containsExactly("no newline");
            assertThat(logs.resolve("rank-" + rank + ".log"))
                    .content()
                    .hasLineCount(201)
                    .contains("no newline\n", line);
        }
    }

    @Test
    void aChildThatHoldsThePipeDoesNotHoldTheLauncher() {
        Path program = Sources.program(folder, """
                new ProcessBuilder("sleep", "100").inheritIO().start();
                System.out.print("last words");
                Thread.sleep(300);
                """);
        assertThat(rankwire("run", program).run().assertSuccess().linesOf(0)).containsExactly("last words");
    }

    @Test
    void aSourceFileMayHaveAPackageNeighboursAnyNameAndModules() {
        Sources.file(folder, "my app/demo/util/Words.java", """
                package demo.util;
                public class Words { public static final Object HELLO = "hello"; }
                """);
        Path program = Sources.file(folder, "my app/demo/first-try.java", """
                package demo;
                public class App {
                    public static void main(String... args) {
                        IO.println(demo.util.Words.HELLO + " " + jdk.incubator.vector.IntVector.SPECIES_128.length());
                    }
                }
                """);
        Result result = rankwire("run", "-J--add-modules=jdk.incubator.vector", program)
                .run()
                .assertSuccess();
        assertThat(result.linesOf(0)).containsExactly("hello 4");
        assertThat(folder).isDirectoryNotContaining("glob:**.class");
    }

    @Test
    void runsAJarAndAClass() {
        Path source = Sources.file(folder, "App.java", """
                package demo;
                class Base { void main(String[] args) { IO.println(getClass().getName() + " " + args[0]); } }
                public class App extends Base {}
                """);
        Path classes = folder.resolve("classes");
        Path jar = folder.resolve("app.jar");
        tool("javac", "-d", classes, source);
        tool("jar", "--create", "--file", jar, "--main-class", "demo.App", "-C", classes, ".");

        assertThat(rankwire("run", jar, "-x").run().assertSuccess().linesOf(0)).containsExactly("demo.App -x");
        assertThat(rankwire("run", "-cp", "*", "demo.App", "-cp")
                        .in(folder)
                        .run()
                        .assertSuccess()
                        .linesOf(0))
                .containsExactly("demo.App -cp");
    }

    @Test
    void classpathIsAllThatPlainJavaNeeds() {
        Result classPath = rankwire("classpath").run().assertSuccess();
        assertThat(classPath.out()).hasLineCount(1).doesNotContain("picocli");
        Path program =
                Sources.file(folder, "Plain.java", "void main() { IO.println(io.rankwire.RankwireException.class); }");
        assertThat(Command.java("-cp", classPath.out().strip(), program)
                        .run()
                        .assertSuccess()
                        .out())
                .isEqualTo("class io.rankwire.RankwireException\n");
    }

    private static void tool(String name, Object... args) {
        String[] words = Stream.of(args).map(String::valueOf).toArray(String[]::new);
        assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, words))
                .isZero();
    }

    @Test
    void aSourceProgramFindsTheResourcesInItsTree() {
        Sources.file(folder, "greeting.txt", "hello");
        Path program = Sources.program(
                folder, "IO.println(new String(getClass().getResourceAsStream(\"greeting.txt\").readAllBytes()));\n");
        assertThat(Command.rankwire("run", program).run().assertSuccess().linesOf(0))
                .containsExactly("hello");
    }

    @Test
    void aWildcardThatMatchesNoJarIsShown() {
        assertThat(Command.rankwire("run", "-cp", "absent/*", "example.Train")
                        .run()
                        .assertExitCode(2)
                        .err())
                .contains("class example.Train not found in absent/*");
    }

    @Test
    void outputThatItsFileRefusesFailsTheJob() {
        Sources.file(folder, "out", "");
        Checkout.library();
        Result result = Command.of("sh", "-c", "\"$0\" run echo result 1<out", Command.CHECKOUT.resolve("rankwire"))
                .in(folder)
                .run();
        assertThat(result.assertExitCode(1).err()).contains("could not write all of the ranks' output");
    }
}
