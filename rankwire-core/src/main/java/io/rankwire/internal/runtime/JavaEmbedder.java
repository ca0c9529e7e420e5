package io.rankwire.internal.runtime;

import io.rankwire.internal.diagnose.CallSites;
import io.rankwire.internal.diagnose.PlatformThreads;
import io.rankwire.internal.diagnose.VirtualThreads;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the Java programs that a rank can run in have in common. */
abstract class JavaEmbedder implements Embedder {
    private static final int MAX_THREADS_NAMED = 3;

    private volatile @Nullable VirtualThreads virtualThreads;

    /** Returns whether a platform thread that has never used the world might. */
    abstract boolean mayAct(Thread thread);

    final void watch(VirtualThreads threads) {
        virtualThreads = threads;
    }

    @Override
    public final String callSite(Thread thread) {
        return CallSites.of(thread);
    }

    @Override
    public final String knownCallSite() {
        return CallSites.ofCurrentThread();
    }

    @Override
    public final List<Thread> runningThreads(Set<Thread> callers, Set<Thread> waiting) {
        return Stream.concat(callers.stream(), PlatformThreads.ofProgram(this::mayAct))
                .filter(thread ->
                        thread.isAlive() && !waiting.contains(thread) && !PlatformThreads.isIdleInPool(thread))
                .distinct()
                .limit(MAX_THREADS_NAMED)
                .toList();
    }

    @Override
    public final Optional<List<String>> hiddenThreads(Set<Thread> waiting, long version, boolean maySearch) {
        VirtualThreads threads = virtualThreads;
        Supplier<List<Thread>> pools =
                () -> PlatformThreads.ofProgram(thread -> mayAct(thread) && !waiting.contains(thread))
                        .toList();
        return threads == null ? Optional.of(List.of()) : threads.others(waiting, version, pools, maySearch);
    }
}
