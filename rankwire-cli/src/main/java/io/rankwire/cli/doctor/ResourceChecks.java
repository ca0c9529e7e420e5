package io.rankwire.cli.doctor;

import com.sun.management.OperatingSystemMXBean;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.os.Host;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;

/** Compares what a rank may use with what the machine has. The JVM's own figures take cgroups of either version in. */
final class ResourceChecks {
    private static final String AFFINITY = "Cpus_allowed:";

    private ResourceChecks() {}

    static Finding cores() {
        int usable = Runtime.getRuntime().availableProcessors();
        int allowed = allowedCores(usable);
        if (usable < allowed) {
            return Finding.limited(
                    "cores",
                    usable + " of " + allowed + ", by a cgroup's CPU quota or -XX:ActiveProcessorCount",
                    "Ranks spin briefly as they wait, which uses a quota up. Allow a core for each (docker --cpus).");
        }
        if (usable == 1) {
            return Finding.limited(
                    "cores",
                    "1, so every message costs a switch between processes",
                    "Allow a core for each rank (taskset, docker --cpuset-cpus).");
        }
        return Finding.ok("cores", usable + ", with no cgroup quota below that; more ranks than cores run slower");
    }

    private static int allowedCores(int otherwise) {
        try {
            // The mask may hold processors that a virtual machine could be given, and has not.
            return Math.min(
                    Host.onlineCpus(),
                    Files.readAllLines(Path.of("/proc/self/status")).stream()
                            .filter(line -> line.startsWith(AFFINITY))
                            .map(line ->
                                    line.substring(AFFINITY.length()).strip().replace(",", ""))
                            .map(mask -> new BigInteger(mask, 16).bitCount())
                            .findFirst()
                            .orElse(otherwise));
        } catch (IOException notLinux) {
            return otherwise;
        }
    }

    static Finding memory() {
        long usable =
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
        long installed;
        try {
            installed = Host.memoryBytes();
        } catch (IOException noNativeAccess) {
            return Finding.ok("memory", Words.bytes(usable));
        }
        return usable < installed
                ? Finding.limited(
                        "memory",
                        Words.bytes(usable) + " of " + Words.bytes(installed) + ", by a cgroup's limit",
                        "Tensors count against it but not against -Xmx. Raise it (docker --memory) if ranks get killed.")
                : Finding.ok("memory", Words.bytes(usable) + ", with no cgroup limit below that");
    }

    static Finding explicitCollection() {
        WeakReference<Object> garbage = new WeakReference<>(new Object());
        System.gc();
        return garbage.refersTo(null)
                ? Finding.ok("explicit GC", "unclosed tensors are freed in time")
                : Finding.limited(
                        "explicit GC",
                        "System.gc() does nothing, so unclosed tensors pile up",
                        "Close every tensor, or replace -XX:+DisableExplicitGC by -XX:+ExplicitGCInvokesConcurrent.");
    }
}
