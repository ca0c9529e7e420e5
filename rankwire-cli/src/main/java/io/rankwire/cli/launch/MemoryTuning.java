package io.rankwire.cli.launch;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How a rank's JVM and C library treat memory, unless the user has said. */
public final class MemoryTuning {
    private static final Pattern MEMORY_OPTION =
            Pattern.compile("-Xm[nsx]|-XX:\\S*(GC|Heap|New|RAM|Flags|VMOptionsFile)|(^|\\s)@");

    private static final int MIN_YOUNG_MIB_PER_HOST = 256;
    private static final int YOUNG_MIB_PER_CORE = 16;

    private static final String TUNABLES = "GLIBC_TUNABLES";
    private static final String THRESHOLD = "glibc.cpu.x86_non_temporal_threshold=";

    /** Just under the chunks in which the longest messages are copied. In a virtual machine glibc's own can be 192 MiB. */
    private static final int THRESHOLD_BYTES = 2_000_000;

    private MemoryTuning() {}

    /**
     * Returns a rank's JVM options. Left to grow, the young generation has requests allocated in pages that were never
     * touched, for a long time; in a virtual machine their faults can cost ten times what the messages do. Kept too small,
     * it has the collector copy the requests that are pending. So the ranks of a host share an allowance.
     *
     * @param heapBytes the largest heap that a JVM gets by default, of which the young generation takes a third at most
     */
    static List<String> jvmOptions(int ranks, int cores, long heapBytes) {
        int allowance = Math.max(MIN_YOUNG_MIB_PER_HOST, YOUNG_MIB_PER_CORE * Math.max(ranks, cores));
        long youngMib = Math.min(allowance / ranks, (heapBytes >> 20) / 3);
        List<String> options = new ArrayList<>(List.of("-XX:MaxNewSize=" + youngMib + "m"));
        // The JVM picks this itself when it has one core, but cannot know that the other cores are the other ranks'.
        if (ranks >= cores) {
            options.add("-XX:+UseSerialGC");
        }
        return options;
    }

    /** Returns whether the user has said anything about the heap or its collector. */
    static boolean isUsers(List<String> jvmOptions, Map<String, String> environment) {
        return Stream.concat(
                        jvmOptions.stream(),
                        Stream.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
                                .map(name -> environment.getOrDefault(name, "")))
                .anyMatch(options -> MEMORY_OPTION.matcher(options).find());
    }

    /** Has glibc store the chunks of the longest messages past the cache. Other processors and libraries ignore this. */
    public static void tuneCopies(Map<String, String> environment) {
        String tunables = environment.getOrDefault(TUNABLES, "");
        if (!tunables.contains(THRESHOLD)) {
            environment.put(TUNABLES, (tunables.isEmpty() ? "" : tunables + ":") + THRESHOLD + THRESHOLD_BYTES);
        }
    }
}
