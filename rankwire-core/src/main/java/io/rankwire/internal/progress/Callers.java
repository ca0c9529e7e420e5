package io.rankwire.internal.progress;

import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The threads that have used a rank's world. */
public final class Callers {
    private static final int MIN_PRUNE_SIZE = 64;

    private final Set<Thread> threads = new HashSet<>();
    private int pruneSize = MIN_PRUNE_SIZE;
    private @Nullable Thread last;

    Callers() {}

    @SuppressWarnings("ReferenceEquality")
    void addCurrentThread() {
        if (Thread.currentThread() != last) {
            add(Thread.currentThread());
        }
    }

    private void add(Thread thread) {
        last = thread;
        if (threads.add(thread) && threads.size() > pruneSize) {
            threads.removeIf(caller -> !caller.isAlive());
            pruneSize = Math.max(MIN_PRUNE_SIZE, 2 * threads.size());
        }
    }

    /** Returns them, with some that have ended. */
    public Set<Thread> threads() {
        return Collections.unmodifiableSet(threads);
    }
}
