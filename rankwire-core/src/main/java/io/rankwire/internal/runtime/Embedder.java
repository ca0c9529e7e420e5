package io.rankwire.internal.runtime;

import io.rankwire.internal.collective.SourceLines;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The program that a rank runs in: where its calls come from, which of its threads might still send, and how it exits. */
public interface Embedder extends SourceLines {
    /** Bound by a host that is not a Java program, around its call of {@code Rankwire.init}. */
    ScopedValue<Embedder> HOST = ScopedValue.newInstance();

    /** Returns the program's variables, which in another language may have changed since the JVM started. */
    default Map<String, String> environment() {
        return System.getenv();
    }

    /** Learns that the current thread is the rank's first, and arranges for the program's exit to close the world. */
    void adopt(World world);

    /** Returns the line of the current thread's call for a trace, if that can be found under the engine's lock. */
    default String knownCallSite() {
        return "";
    }

    /**
     * Runs on a thread that is about to sleep in a wait, with no lock held. It may interrupt the thread.
     *
     * @return the nanoseconds after which it wants to run again
     */
    default long beforeSleep() {
        return Long.MAX_VALUE;
    }

    /** Returns whether every thread of the process may act for this rank. */
    boolean spansProcess();

    /** Returns a few threads that might act for the rank, apart from those that wait. The callers have used its world. */
    List<Thread> runningThreads(Set<Thread> callers, Set<Thread> waiting);

    /**
     * Describes the threads that might act but are slow to find, or returns nothing while that is not known yet.
     *
     * @param version changes whenever an earlier answer may be out of date
     * @param maySearch whether to start a search
     */
    Optional<List<String>> hiddenThreads(Set<Thread> waiting, long version, boolean maySearch);
}
