package io.rankwire.cli.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * A real process for a test to run, with a deadline. Arguments may be any objects, such as paths and numbers.
 *
 * <pre>{@code
 * Result result = Command.rankwire("run", "-n", 2, program).run().assertSuccess();
 * assertThat(result.linesOf(0)).containsExactly("done");
 * }</pre>
 */
public final class Command {
    /** The root of the repository. Maven passes it; an IDE starts tests in the module's folder. */
    public static final Path CHECKOUT = Path.of(System.getProperty("rankwire.checkout", ".."))
            .toAbsolutePath()
            .normalize();

    private static final Path JAVA = Path.of(System.getProperty("java.home"), "bin", "java");

    private final ProcessBuilder builder;
    private Duration deadline = Duration.ofSeconds(60);
    private String input = "";

    private Command(List<?> head, Object... args) {
        builder = new ProcessBuilder(Stream.concat(head.stream(), Stream.of(args))
                .map(String::valueOf)
                .toList());
        // The job must not depend on the shell that started the tests, nor its stderr start with "Picked up ...".
        builder.environment().keySet().removeIf(name -> name.matches("RANKWIRE_.*|.*JAVA_(TOOL_)?OPTIONS"));
    }

    /** The checkout's {@code rankwire} script, which has been built by then and so starts from its caches. */
    public static Command rankwire(Object... args) {
        Checkout.library();
        return of(CHECKOUT.resolve("rankwire"), args).env("JAVA_HOME", System.getProperty("java.home"));
    }

    /** Plain {@code java} with the library on its class path, as for a rank started by hand. */
    public static Command java(Object... args) {
        return new Command(List.of(JAVA, "--enable-native-access=ALL-UNNAMED", "-cp", Checkout.library()), args);
    }

    /** Any other program. */
    public static Command of(Object program, Object... args) {
        return new Command(List.of(program), args);
    }

    public Command env(String name, Object value) {
        builder.environment().put(name, String.valueOf(value));
        return this;
    }

    public Command in(Path folder) {
        builder.directory(folder.toFile());
        return this;
    }

    /** Sets the standard input, which is otherwise empty. It must fit in a pipe. */
    public Command input(String text) {
        input = text;
        return this;
    }

    /** Limits all waits, counted from the start. The default is 60 s. */
    public Command deadline(Duration limit) {
        deadline = limit;
        return this;
    }

    /** Starts the process. Close the result, best with try-with-resources. */
    public Running start() {
        try {
            return new Running(builder, input, deadline);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Runs the process to its end. */
    public Result run() {
        try (Running running = start()) {
            return running.await();
        }
    }
}
