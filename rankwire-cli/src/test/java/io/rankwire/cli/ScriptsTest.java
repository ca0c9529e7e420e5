package io.rankwire.cli;

import static io.rankwire.cli.testing.Checkout.BUILD_LIMIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.testing.Checkout;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The {@code build} and {@code rankwire} scripts, in a copy of the checkout whose path has spaces. */
class ScriptsTest {
    @TempDir
    Path folder;

    private Path checkout;

    @BeforeEach
    void copyCheckout() throws IOException {
        checkout = Checkout.copyTo(folder.resolve("a check out"));
    }

    @Test
    @Timeout(600)
    void rankwireBuildsOnceAndAgainOnlyAfterAChange() throws IOException {
        Path link = Files.createSymbolicLink(folder.resolve("link"), Path.of("a check out/rankwire"));
        Sources.file(folder, "my programs/Hello.java", "void main(String[] args) { IO.println(args[0]); }");
        Command hello = Command.of(link, "run", "my programs/Hello.java", "a b")
                .in(folder)
                .deadline(BUILD_LIMIT);

        try (Running run = hello.start();
                Running classpath =
                        Command.of(link, "classpath").deadline(BUILD_LIMIT).start()) {
            Result ran = run.await().assertSuccess();
            Result printed = classpath.await().assertSuccess();
            assertThat(ran.out()).isEqualTo("[0] a b\n");
            assertThat(ClassPath.parse(printed.out().strip()).entries())
                    .allSatisfy(jar -> assertThat(jar).isRegularFile().startsWith(checkout))
                    .map(jar -> jar.getFileName().toString().replaceAll("-\\d.*", ""))
                    .containsExactly("rankwire-core", "rankwire-cuda", "rankwire-gloo");
            assertThat(checkout.resolve("rankwire-spark/target")).doesNotExist();
            assertThat(checkout.resolve("rankwire-djl/target")).doesNotExist();
            assertThat(ran.err() + printed.err()).hasLineCount(1).startsWith("rankwire: building");
        }
        assertThat(hello.run().assertSuccess().err()).isEmpty();

        Path mistake = Sources.file(checkout, "rankwire-core/src/main/java/io/rankwire/Mistake.java", "class {");
        Result broken = hello.run().assertExitCode(1);
        assertThat(broken.err()).contains("Mistake.java", "the build failed");
        assertThat(broken.out()).isEmpty();

        Files.delete(mistake);
        assertThat(hello.run().assertSuccess().err()).isEmpty();
        hello.env("JAVA_TOOL_OPTIONS", "-XX:+UseParallelGC").run().assertSuccess();
    }

    @Test
    void buildPassesOverAnOldJdkAndSaysWhatIsMissing() throws IOException {
        Path bin = Files.createDirectory(folder.resolve("bin"));
        for (String tool : List.of("bash", "dirname", "readlink", "cat")) {
            String found = Command.of("/bin/sh", "-c", "command -v " + tool)
                    .run()
                    .assertSuccess()
                    .out();
            executable(Sources.file(bin, tool, "#!/bin/sh\nexec '" + found.strip() + "' \"$@\"\n"));
        }
        Command build = Command.of(Files.createSymbolicLink(folder.resolve("link"), checkout.resolve("build")), "a b")
                .env("PATH", bin)
                .env("JAVA_HOME", fakeJdk("old", "17.0.15"))
                .env("RANKWIRE_JDK_DIRS", folder.resolve("my jdks"));
        assertThat(build.run().assertExitCode(1).err()).contains("no JDK 25", "apt install", "brew install");

        fakeJdk("a newer one", "26");
        Path wanted = fakeJdk("bundle/Contents/Home", "25.0.1");
        assertThat(build.run().assertExitCode(1).err()).contains("no Maven", "apt install maven");

        executable(Sources.file(bin, "mvn", "#!/bin/sh\nprintf '%s\\n' \"$JAVA_HOME\" \"$PWD\" \"$@\"\n"));
        assertThat(build.run().assertSuccess().out().lines().toList())
                .startsWith(wanted.toString(), checkout.toString())
                .endsWith("a b");
    }

    private Path fakeJdk(String name, String version) {
        Path home = folder.resolve("my jdks").resolve(name);
        Sources.file(home, "release", "IMPLEMENTOR=\"test\"\nJAVA_VERSION=\"" + version + "\"\n");
        executable(Sources.file(home, "bin/javac", ""));
        return home;
    }

    private static void executable(Path file) {
        assertThat(file.toFile().setExecutable(true)).isTrue();
    }
}
