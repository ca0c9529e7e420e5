package io.rankwire.jobs;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Running;
import io.rankwire.testing.Ports;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Ranks that a test starts by hand, with no launcher to stop the others when one fails. Closing kills them all. */
final class Job implements AutoCloseable {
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
        return new Job(size, "tcp://127.0.0.1:" + Ports.free());
    }

    static Job file(int size, Path folder) {
        return new Job(size, "file://" + folder.resolve("store"));
    }

    /** Returns a job that meets by "tcp" or by "file". */
    static Job by(String scheme, int size, Path folder) {
        return scheme.equals("file") ? file(size, folder) : tcp(size);
    }

    int port() {
        return Integer.parseInt(address.substring(address.lastIndexOf(':') + 1));
    }

    /** Sets a variable for the ranks that start from now on. */
    Job env(String name, Object value) {
        environment.put(name, value);
        return this;
    }

    Command command(int rank, List<Object> words) {
        Command command = Command.of(words.getFirst(), words.stream().skip(1).toArray());
        environment.forEach(command::env);
        return command.env("RANK", rank);
    }

    Command command(int rank, Class<?> program, Object... args) {
        return command(rank, RankJvm.command(program, args));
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
        return startAll(RankJvm.command(program, args));
    }

    @Override
    public void close() {
        started.forEach(Running::close);
    }
}
