package io.rankwire.jobs;

import io.rankwire.cli.launch.ClassPath;
import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Running;
import java.io.File;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Ranks that a test starts by hand, with no launcher to stop the others when one fails. Closing kills them all. */
final class Job implements AutoCloseable {
    static final Path JAVA = Path.of(System.getProperty("java.home"), "bin", "java");

    /** The library and the rank programs. The CUDA module is left out, so that {@code nccl} is not installed. */
    static final String CLASS_PATH = Pattern.compile(File.pathSeparator)
            .splitAsStream(ClassPath.library() + File.pathSeparator + testClasses())
            .filter(entry -> !entry.contains("rankwire-cuda"))
            .collect(Collectors.joining(File.pathSeparator));

    /** Most of a short rank's time is its JVM's start, and a killed JVM would leave its counters' file behind. */
    static final List<String> LIGHT_JVM = List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData");

    static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

    private final int size;
    private final Map<String, Object> environment = new HashMap<>();
    private final List<Running> started = new ArrayList<>();

    /** The address in the form that errors show it. */
    final String address;

    Job(int size, String address) {
        this.size = size;
        this.address = address;
        env("WORLD_SIZE", size).env("RANKWIRE_INIT_METHOD", address);
    }

    static Job tcp(int size) {
        return new Job(size, "tcp://127.0.0.1:" + Command.freePort());
    }

    static Job file(int size, Path folder) {
        return new Job(size, "file://" + folder.resolve("store"));
    }

    /** Returns a job that meets by "tcp" or by "file". */
    static Job by(String scheme, int size, Path folder) {
        return scheme.equals("file") ? file(size, folder) : tcp(size);
    }

    private static Path testClasses() {
        try {
            return Path.of(Job.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .toURI());
        } catch (URISyntaxException e) {
            throw new IllegalStateException(e);
        }
    }

    int port() {
        return Integer.parseInt(address.substring(address.lastIndexOf(':') + 1));
    }

    /** Sets a variable for the ranks that start from now on. */
    Job env(String name, Object value) {
        environment.put(name, value);
        return this;
    }

    /** Returns the words of a command that runs a rank program. */
    static List<Object> java(Class<?> program, Object... args) {
        return javaWith(NATIVE_ACCESS, program, args);
    }

    static List<Object> javaWith(String flag, Class<?> program, Object... args) {
        return Stream.of(List.of(JAVA, flag), LIGHT_JVM, List.of("-cp", CLASS_PATH, program.getName()), List.of(args))
                .<Object>flatMap(List::stream)
                .toList();
    }

    Command command(int rank, List<Object> words) {
        Command command = Command.of(words.getFirst(), words.stream().skip(1).toArray());
        environment.forEach(command::env);
        return command.env("RANK", rank);
    }

    Command command(int rank, Class<?> program, Object... args) {
        return command(rank, java(program, args));
    }

    Running start(Command command) {
        started.add(command.start());
        return started.getLast();
    }

    Running start(int rank, Class<?> program, Object... args) {
        return start(command(rank, program, args));
    }

    List<Running> startAll(List<Object> words) {
        return IntStream.range(0, size)
                .mapToObj(rank -> start(command(rank, words)))
                .toList();
    }

    List<Running> startAll(Class<?> program, Object... args) {
        return startAll(java(program, args));
    }

    @Override
    public void close() {
        started.forEach(Running::close);
    }
}
