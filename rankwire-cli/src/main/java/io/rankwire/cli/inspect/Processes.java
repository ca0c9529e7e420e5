package io.rankwire.cli.inspect;

import io.rankwire.internal.bootstrap.inspect.RankLabel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What {@code /proc} says about this user's processes. Any of them may end at any moment. */
final class Processes {
    static final String TOKEN_VARIABLE = "RANKWIRE_TOKEN";

    private static final Path PROC = Path.of("/proc");

    private Processes() {}

    static List<RankLabel> labels() {
        try (Stream<Path> entries = Files.list(PROC)) {
            return entries.map(entry -> entry.getFileName().toString())
                    .filter(name -> name.matches("[0-9]+"))
                    .map(Long::parseLong)
                    .filter(Processes::isOwn)
                    .flatMap(pid -> RankLabel.of(pid).stream())
                    .toList();
        } catch (IOException notLinux) {
            return List.of();
        }
    }

    /** Root could read the others too, but must not be led to an address that another user chose. */
    private static boolean isOwn(long pid) {
        try {
            return Files.getAttribute(file(pid, "fd"), "unix:uid")
                    .equals(Files.getAttribute(PROC.resolve("self/fd"), "unix:uid"));
        } catch (IOException ended) {
            return false;
        }
    }

    static boolean isOrDescendsFrom(long pid, long ancestor) {
        return Stream.iterate(ProcessHandle.of(pid), Optional::isPresent, each -> each.flatMap(ProcessHandle::parent))
                .anyMatch(each -> each.orElseThrow().pid() == ancestor);
    }

    /** Returns whether an address means the same to the process as to this one. */
    static boolean sharesNetwork(long pid) {
        try {
            return Files.readSymbolicLink(file(pid, "ns/net"))
                    .equals(Files.readSymbolicLink(PROC.resolve("self/ns/net")));
        } catch (IOException ended) {
            return false;
        }
    }

    private static Path file(long pid, String name) {
        return PROC.resolve(pid + "/" + name);
    }
}
