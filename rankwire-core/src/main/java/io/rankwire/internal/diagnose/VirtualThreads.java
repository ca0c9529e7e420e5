package io.rankwire.internal.diagnose;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.management.HotSpotDiagnosticMXBean;
import io.rankwire.internal.memory.Hashing;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the virtual threads that might act. The JDK lists them only in a thread dump, which is slow. So one is taken only
 * when nothing else stands in the way of a verdict, and on a thread of its own. One thread at a time may call this.
 */
public final class VirtualThreads {
    /** The name of those that run the callbacks of futures, for this world or another. */
    public static final String CALLBACK = "rankwire-callback";

    private static final Pattern HEADING = Pattern.compile("#(\\d+) \"(.*)\" virtual \\w+ \\S+");
    private static final int MAX_FOUND = 3;
    private static final long MIN_PAUSE_NANOS = 1_000_000_000;
    private static final int PAUSE_PER_DUMP_TIME = 10;

    private record Finding(long version, long poolRuns, List<String> threads, long staleAtNanos) {}

    /** In a JVM of several ranks, the older threads are not this rank's. */
    private final long afterId;

    /** How a frame of a thread that waits in a world starts, if other worlds' threads are to be left out. */
    private final @Nullable String waitFrame;

    private volatile @Nullable Finding last;
    private volatile boolean looking;

    private VirtualThreads(long afterId, @Nullable String waitFrame) {
        this.afterId = afterId;
        this.waitFrame = waitFrame;
    }

    public static VirtualThreads all() {
        return new VirtualThreads(0, null);
    }

    /** Leaves out the older threads, and those that are in a method of the class in which another world's threads wait. */
    public static VirtualThreads startedAfter(Thread first, Class<?> wait) {
        return new VirtualThreads(first.threadId(), wait.getName() + ".");
    }

    /**
     * Describes a few virtual threads other than the given ones, or returns nothing if it has still to find out.
     *
     * @param version changes whenever the program may have run, and so may have started a thread
     * @param pools gives the platform threads that are idle now, but may have started one since an earlier answer
     * @param mayLook whether to find out, rather than assume that there are none
     */
    public Optional<List<String>> others(
            Set<Thread> waiting, long version, Supplier<List<Thread>> pools, boolean mayLook) {
        Finding known = last;
        if (known != null
                && known.version == version
                && (!known.threads.isEmpty() || known.poolRuns == runsOf(pools.get()))) {
            if (!known.threads.isEmpty() && System.nanoTime() - known.staleAtNanos > 0) {
                look(waiting, version, pools);
            }
            return Optional.of(known.threads);
        }
        if (!mayLook || PlatformThreads.all().stream().noneMatch(PlatformThreads::servesVirtualThreads)) {
            return Optional.of(List.of());
        }
        look(waiting, version, pools);
        return Optional.empty();
    }

    /** Returns a number that changes whenever one of some idle threads has run. */
    private static long runsOf(List<Thread> idle) {
        long[] ids = idle.stream().mapToLong(Thread::threadId).toArray();
        return Stream.of(ManagementFactory.getThreadMXBean().getThreadInfo(ids))
                .filter(Objects::nonNull)
                .mapToLong(info -> Hashing.mix(info.getThreadId()) + info.getWaitedCount())
                .sum();
    }

    private void look(Set<Thread> waiting, long version, Supplier<List<Thread>> pools) {
        if (looking) {
            return;
        }
        looking = true;
        Set<Long> skipped = waiting.stream().map(Thread::threadId).collect(Collectors.toSet());
        Thread.ofPlatform()
                .name("rankwire-thread-dump")
                .daemon()
                .inheritInheritableThreadLocals(false)
                .start(() -> {
                    long startNanos = System.nanoTime();
                    long poolRuns = 0;
                    List<String> threads;
                    try {
                        poolRuns = runsOf(pools.get());
                        threads = find(skipped);
                    } catch (IOException | RuntimeException | LinkageError e) {
                        threads = List.of("virtual threads may be running, which cannot be listed (" + e + ")");
                    }
                    long endNanos = System.nanoTime();
                    last = new Finding(
                            version,
                            poolRuns,
                            threads,
                            endNanos + Math.max(MIN_PAUSE_NANOS, PAUSE_PER_DUMP_TIME * (endNanos - startNanos)));
                    looking = false;
                });
    }

    private List<String> find(Set<Long> skipped) throws IOException {
        if ("false".equals(System.getProperty("jdk.trackAllThreads"))) {
            return List.of("virtual threads may be running, which jdk.trackAllThreads=false hides");
        }
        Path dump =
                Files.createTempDirectory("rankwire-threads-").resolve("dump").toAbsolutePath();
        try {
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .dumpThreads(dump.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
            return read(dump, skipped);
        } finally {
            Files.deleteIfExists(dump);
            Files.delete(Objects.requireNonNull(dump.getParent()));
        }
    }

    private List<String> read(Path dump, Set<Long> skipped) throws IOException {
        List<String> found = new ArrayList<>();
        try (BufferedReader lines = Files.newBufferedReader(dump, UTF_8)) {
            for (String line = lines.readLine(); line != null && found.size() < MAX_FOUND; line = lines.readLine()) {
                Matcher heading = HEADING.matcher(line);
                long id = heading.matches() ? Long.parseLong(heading.group(1)) : 0;
                if (id > afterId && !skipped.contains(id) && mightAct(heading.group(2), lines)) {
                    found.add("virtual thread \"" + (heading.group(2).isEmpty() ? "#" + id : heading.group(2))
                            + "\" is running");
                }
            }
        }
        return found;
    }

    /** Reads a thread's frames, which end with an empty line. */
    private boolean mightAct(String name, BufferedReader lines) {
        List<String> frames = lines.lines().takeWhile(frame -> !frame.isEmpty()).toList();
        String waiting = waitFrame;
        return (name.equals(CALLBACK) || !PlatformThreads.isOwn(name, () -> frames))
                && (waiting == null || frames.stream().noneMatch(frame -> frame.contains(waiting)));
    }
}
