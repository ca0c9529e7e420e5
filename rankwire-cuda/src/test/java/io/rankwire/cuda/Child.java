package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.testing.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A process of a test, with its output in a file. */
final class Child implements AutoCloseable {
    private final Path output;
    private final Process process;

    Child(List<String> command, Map<String, String> variables) {
        try {
            output = Files.createTempFile("rankwire-cuda", ".log");
            ProcessBuilder builder =
                    new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
            builder.environment().putAll(variables);
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Child java(String classPath, Map<String, String> variables, String... mainAndArguments) {
        return new Child(javaCommand(classPath, mainAndArguments), variables);
    }

    static List<String> javaCommand(String classPath, String... mainAndArguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "-cp",
                classPath));
        command.addAll(List.of(mainAndArguments));
        return command;
    }

    String output() {
        try {
            return Files.readString(output);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    String assertSuccess() {
        return assertExitCode(0);
    }

    /** Waits for the end, and returns the output. */
    String assertExitCode(int code) {
        try {
            boolean ended = process.waitFor(Transport.DEADLINE);
            String text = output();
            assertThat(ended).as("whether it ended: %s", text).isTrue();
            assertThat(process.exitValue()).as("the exit code: %s", text).isEqualTo(code);
            return text;
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        } finally {
            close();
        }
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
        output.toFile().delete();
    }
}
