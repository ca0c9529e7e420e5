package io.rankwire.internal.store;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A table for the threads of one JVM. This object's monitor guards it, and is notified of each change. */
public final class MemoryBackend extends TableBackend {
    private final Table table = new Table((_, _) -> notifyAll());
    private boolean closed;

    /** Creates an empty store. */
    public MemoryBackend() {}

    @Override
    protected <T extends @Nullable Object> T read(Function<Table, T> step) {
        return write(step);
    }

    @Override
    protected synchronized <T extends @Nullable Object> T write(Function<Table, T> step) {
        return step.apply(openTable());
    }

    @Override
    protected synchronized boolean awaitUntil(Predicate<Table> condition, Deadline deadline) {
        while (!condition.test(openTable())) {
            if (deadline.hasPassed()) {
                return false;
            }
            try {
                NANOSECONDS.timedWait(this, deadline.sliceNanos());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw Deadline.interrupted(this);
            }
        }
        return true;
    }

    private Table openTable() {
        if (closed) {
            throw StoreBackend.closed(this);
        }
        return table;
    }

    @Override
    public synchronized void close() {
        closed = true;
        table.clear();
        notifyAll();
    }

    @Override
    public String toString() {
        return "the in-memory store";
    }
}
