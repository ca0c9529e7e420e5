package io.rankwire.internal.engine;

import io.rankwire.internal.diagnose.PlatformThreads;
import io.rankwire.internal.diagnose.VirtualThreads;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Knows the threads that might use a rank's world. For a rank that is a process, that is every thread of the program. A
 * rank that shares its JVM with others has the threads that it has started or that have used its world, and the common
 * pool's.
 */
public class Census {
    private static final int MIN_PRUNE_SIZE = 64;
    private static final int MAX_OTHERS = 3;

    private final boolean countsWholeJvm;
    private final Set<Thread> users = new HashSet<>();
    private int pruneSize = MIN_PRUNE_SIZE;
    private @Nullable Thread lastUser;
    private @Nullable ThreadGroup started;
    private @Nullable VirtualThreads virtual;

    /** Creates a census for a rank that has the JVM to itself, or for one that shares it with other ranks. */
    public Census(boolean countsWholeJvm) {
        this.countsWholeJvm = countsWholeJvm;
    }

    /** Takes the current thread for the rank's first. */
    final void adoptCurrentThread() {
        Thread first = Thread.currentThread();
        started = first.getThreadGroup();
        virtual = countsWholeJvm ? VirtualThreads.all() : VirtualThreads.startedAfter(first);
    }

    @SuppressWarnings("ReferenceEquality")
    final void countCurrentThread() {
        if (Thread.currentThread() != lastUser) {
            add(Thread.currentThread());
        }
    }

    private void add(Thread thread) {
        lastUser = thread;
        if (users.add(thread) && users.size() > pruneSize) {
            users.removeIf(user -> !user.isAlive());
            pruneSize = Math.max(MIN_PRUNE_SIZE, 2 * users.size());
        }
    }

    final boolean countsWholeJvm() {
        return countsWholeJvm;
    }

    /** Returns a few threads, other than the given ones, that might act. It misses virtual ones that have made no call. */
    protected List<Thread> others(Set<Thread> waiting) {
        Stream<Thread> own = PlatformThreads.ofProgram()
                .filter(thread -> countsWholeJvm
                        || PlatformThreads.isInCommonPool(thread)
                        || (started != null && started.parentOf(thread.getThreadGroup())));
        return Stream.concat(users.stream(), started == null ? Stream.empty() : own)
                .filter(thread ->
                        thread.isAlive() && !waiting.contains(thread) && !PlatformThreads.isIdleInPool(thread))
                .distinct()
                .limit(MAX_OTHERS)
                .toList();
    }

    /** Does what {@link VirtualThreads#others} says. */
    final Optional<List<String>> virtualOthers(Set<Thread> waiting, long version, boolean mayLook) {
        return virtual == null ? Optional.of(List.of()) : virtual.others(waiting, version, mayLook);
    }
}
