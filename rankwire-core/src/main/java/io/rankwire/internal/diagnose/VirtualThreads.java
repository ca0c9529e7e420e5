package io.rankwire.internal.diagnose;

import io.rankwire.internal.memory.Hashing;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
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
        return ThreadDump.find(thread -> thread.id() > afterId && !skipped.contains(thread.id()) && mightAct(thread))
                .stream()
                .map(thread -> "virtual thread \"" + (thread.name().isEmpty() ? "#" + thread.id() : thread.name())
                        + "\" is running")
                .toList();
    }

    private boolean mightAct(ThreadDump.Entry thread) {
        String waiting = waitFrame;
        return (thread.name().equals(CALLBACK) || !PlatformThreads.isOwn(thread.name(), thread::frames))
                && (waiting == null || thread.frames().stream().noneMatch(frame -> frame.contains(waiting)));
    }
}
