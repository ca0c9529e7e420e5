package io.rankwire.internal.os;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The tightest limit that a container puts on this process's memory. The kernel kills a process that goes over it, and
 * no allocation fails first. The JDK reports the limit too, but only after loading its management classes, and without
 * the page cache that can be reclaimed.
 */
public final class MemoryLimit {
    /** Where a version of cgroups has its files, and what it calls them. */
    private record Layout(String line, String mount, String limit, String usage, String statPrefix) {}

    private static final List<Layout> LAYOUTS = List.of(
            new Layout(":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
            new Layout("0::/", "sys/fs/cgroup", "memory.max", "memory.current", ""));

    /** Version 1 writes the largest multiple of a page for "none". */
    private static final long UNLIMITED = 1L << 62;

    private static final String AVAILABLE = "MemAvailable:";

    public static final Optional<MemoryLimit> OF_PROCESS = find(Path.of("/"));

    private final Layout layout;
    private final Path cgroup;
    private final long bytes;

    private MemoryLimit(Layout layout, Path cgroup, long bytes) {
        this.layout = layout;
        this.cgroup = cgroup;
        this.bytes = bytes;
    }

    /** A limit may be on any ancestor. A container may see its own cgroup as the mount, under a path that it lacks. */
    static Optional<MemoryLimit> find(Path root) {
        MemoryLimit tightest = null;
        for (String line : read(root.resolve("proc/self/cgroup"))) {
            for (Layout layout : LAYOUTS) {
                int at = line.indexOf(layout.line);
                Path mount = root.resolve(layout.mount);
                Path cgroup = at < 0 ? null : mount.resolve(line.substring(at + layout.line.length()));
                for (; cgroup != null && cgroup.startsWith(mount); cgroup = cgroup.getParent()) {
                    long bytes = number(cgroup.resolve(layout.limit), UNLIMITED);
                    if (bytes < (tightest == null ? UNLIMITED : tightest.bytes)) {
                        tightest = new MemoryLimit(layout, cgroup, bytes);
                    }
                }
            }
        }
        return Optional.ofNullable(tightest);
    }

    /** Returns the usual size of a pool or a budget, or a fraction of the limit if that is less. */
    public static long fit(long usualBytes, int divisor) {
        return OF_PROCESS.isEmpty() ? usualBytes : Math.min(usualBytes, OF_PROCESS.get().bytes / divisor);
    }

    public long bytes() {
        return bytes;
    }

    /** Returns whether so many more bytes fit, beside what all the container's processes use now. */
    public boolean hasRoomFor(long more) {
        long free = bytes - number(cgroup.resolve(layout.usage), 0);
        return more <= free || more <= free + reclaimableBytes();
    }

    /** Returns false if the kernel does not expect to find so many bytes without swapping. */
    public static boolean machineHasRoomFor(long bytes) {
        return machineHasRoomFor(Path.of("/"), bytes);
    }

    static boolean machineHasRoomFor(Path root, long bytes) {
        for (String line : read(root.resolve("proc/meminfo"))) {
            if (line.startsWith(AVAILABLE)) {
                return bytes >> 10
                        <= Long.parseLong(
                                line.replace(AVAILABLE, "").replace("kB", "").strip());
            }
        }
        return true;
    }

    private long reclaimableBytes() {
        long cached = 0;
        for (String line : read(cgroup.resolve("memory.stat"))) {
            if (line.startsWith(layout.statPrefix + "active_file ")
                    || line.startsWith(layout.statPrefix + "inactive_file ")
                    || line.startsWith("slab_reclaimable ")) {
                cached += Long.parseLong(line.substring(line.indexOf(' ') + 1));
            }
        }
        return cached;
    }

    private static long number(Path file, long otherwise) {
        List<String> lines = read(file);
        return lines.isEmpty() || lines.getFirst().equals("max") ? otherwise : Long.parseLong(lines.getFirst());
    }

    private static List<String> read(Path file) {
        try {
            return Files.readAllLines(file);
        } catch (IOException absent) {
            return List.of();
        }
    }
}
