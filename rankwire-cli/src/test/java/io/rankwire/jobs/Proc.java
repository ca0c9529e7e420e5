package io.rankwire.jobs;

import io.rankwire.cli.testing.Running;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** What Linux shows of a rank's process. One that has ended has nothing to show. */
record Proc(ProcessHandle process) {
    private static final Duration DEADLINE = Duration.ofSeconds(40);
    private static final String LISTEN = "0A";
    private static final String ESTABLISHED = "01";

    Proc(Running running) {
        this(running.handle());
    }

    String commandLine() {
        return read(path("cmdline"));
    }

    /** Returns whether this rank has mapped the rings that the other reads. */
    boolean sharesMemoryWith(Proc other) {
        String mappings = read(path("maps"));
        return other.openFiles().stream().anyMatch(file -> file.contains("rankwire-rings") && mappings.contains(file));
    }

    /** Returns the files that the process can write to through its mappings, and that others can see. */
    List<String> sharedMappings() {
        return read(path("maps"))
                .lines()
                .map(line -> line.split("\\s+", 6))
                .filter(fields -> fields[1].equals("rw-s"))
                .map(fields -> fields[5])
                .toList();
    }

    List<String> openFiles() {
        List<String> files = new ArrayList<>();
        for (Path descriptor : list("fd")) {
            try {
                files.add(Files.readSymbolicLink(descriptor).toString());
            } catch (IOException closedMeanwhile) {
                // Then it is not open.
            }
        }
        return files;
    }

    List<InetSocketAddress> listeners() {
        return sockets(LISTEN);
    }

    int connections() {
        return sockets(ESTABLISHED).size();
    }

    private List<InetSocketAddress> sockets(String state) {
        List<String> own = openFiles();
        return (read(path("net/tcp")) + read(path("net/tcp6")))
                .lines()
                .map(line -> line.strip().split("\\s+"))
                .filter(fields -> fields[3].equals(state) && own.contains("socket:[" + fields[9] + "]"))
                .map(fields -> address(fields[1]))
                .toList();
    }

    private static InetSocketAddress address(String text) {
        String[] parts = text.split(":", 2);
        ByteBuffer bytes = ByteBuffer.allocate(parts[0].length() / 2).order(ByteOrder.nativeOrder());
        for (int at = 0; at < parts[0].length(); at += 8) {
            bytes.putInt(Integer.parseUnsignedInt(parts[0], at, at + 8, 16));
        }
        try {
            return new InetSocketAddress(InetAddress.getByAddress(bytes.array()), Integer.parseInt(parts[1], 16));
        } catch (IOException e) {
            throw new IllegalArgumentException(text, e);
        }
    }

    /** Waits until the rank has reached its store and listens for peers, or has ended. */
    void awaitListening() {
        await("listen", () -> hasThread("rankwire-listen"));
    }

    /** Waits until the rank's world has formed, or the rank has ended. */
    void awaitWorld() {
        await("get a world", () -> hasThread("rankwire-progre"));
    }

    /** Linux keeps 15 characters of a thread's name. */
    private boolean hasThread(String name) {
        return list("task").stream().anyMatch(task -> read(task.resolve("comm")).startsWith(name));
    }

    void await(String what, BooleanSupplier condition) {
        long startNanos = System.nanoTime();
        while (process.isAlive() && !condition.getAsBoolean()) {
            if (System.nanoTime() - startNanos > DEADLINE.toNanos()) {
                throw new AssertionError("process " + process.pid() + " did not " + what + " within " + DEADLINE);
            }
            pause(Duration.ofMillis(10));
        }
    }

    static void pause(Duration time) {
        try {
            Thread.sleep(time);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("interrupted", e);
        }
    }

    private Path path(String name) {
        return Path.of("/proc", Long.toString(process.pid()), name);
    }

    private List<Path> list(String folder) {
        List<Path> entries = new ArrayList<>();
        try (DirectoryStream<Path> stream = Files.newDirectoryStream(path(folder))) {
            stream.forEach(entries::add);
        } catch (IOException | DirectoryIteratorException ended) {
            return List.of();
        }
        return entries;
    }

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException ended) {
            return "";
        }
    }
}
