package io.rankwire.internal.engine;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Knows a rank's application threads: those that have used its world, and perhaps all non-daemon threads too. */
public class Census {
    private static final int MIN_PRUNE_SIZE = 64;

    private final boolean countsWholeJvm;
    private final Set<Thread> users = new HashSet<>();
    private int pruneSize = MIN_PRUNE_SIZE;
    private @Nullable Thread lastUser;

    /** Creates a census for a rank that has the JVM to itself, or for one that shares it with other ranks. */
    public Census(boolean countsWholeJvm) {
        this.countsWholeJvm = countsWholeJvm;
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

    /** Returns the live application threads other than the given ones. */
    protected List<Thread> others(Set<Thread> waiting) {
        Set<Thread> all = new HashSet<>(users);
        if (countsWholeJvm) {
            // Once main has returned, its thread waits in native code under this name for the others to end.
            platformThreads().stream()
                    .filter(thread -> !thread.isDaemon() && !thread.getName().equals("DestroyJavaVM"))
                    .forEach(all::add);
        }
        all.removeIf(thread -> !thread.isAlive() || waiting.contains(thread));
        return new ArrayList<>(all);
    }

    private static List<Thread> platformThreads() {
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) {
            root = root.getParent();
        }
        for (int room = 2 * root.activeCount() + 8; ; room *= 2) {
            Thread[] threads = new Thread[room];
            int count = root.enumerate(threads);
            if (count < room) {
                return Arrays.asList(threads).subList(0, count);
            }
        }
    }
}
