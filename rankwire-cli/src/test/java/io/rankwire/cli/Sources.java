package io.rankwire.cli;

import io.rankwire.cli.testing.Command;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Writes the small programs that the launcher's tests run. */
final class Sources {
    private Sources() {}

    static Path file(Path folder, String name, String text) {
        try {
            Path file = folder.resolve(name);
            Files.createDirectories(file.getParent());
            return Files.writeString(file, text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the launcher with a shell script as its program, which is the quickest kind. It runs in the folder. */
    static Command script(Path folder, String flags, String body) {
        return Command.rankwire(words(flags, body).toArray()).in(folder);
    }

    /** Returns the arguments for that. In the script, {@code await FILE} waits until the file exists. */
    static List<String> words(String flags, String body) {
        String script = "await() { while [ ! -e $1 ]; do sleep 0.02; done; }\n" + body;
        return Stream.concat(Stream.of(("run " + flags).split(" +")), Stream.of("sh", "-c", script))
                .toList();
    }

    /** Writes Program.java, whose main method has the given body from line 2 on, with {@code rank} in scope. */
    static Path program(Path folder, String body) {
        return file(
                folder, "Program.java", "void main(String[] args) throws Exception {\n" + body + """
                }
                final int rank = Integer.parseInt(System.getenv("RANK"));
                void signal(String name) throws Exception {
                    Files.createFile(Path.of("%1$s", name));
                }
                void await(String name) throws Exception {
                    while (!Files.exists(Path.of("%1$s", name))) Thread.sleep(10);
                }
                void lingerOnExit() {
                    Runtime.getRuntime().addShutdownHook(new Thread(() -> new Semaphore(0).acquireUninterruptibly()));
                }
                io.rankwire.store.TcpStore connect() {
                    var builder = io.rankwire.store.TcpStore.builder(
                            System.getenv("MASTER_ADDR"), Integer.parseInt(System.getenv("MASTER_PORT")));
                    Optional.ofNullable(System.getenv("RANKWIRE_TOKEN")).ifPresent(builder::token);
                    return builder.timeout(Duration.ofSeconds(20)).connect();
                }
                """.formatted(folder));
    }
}
