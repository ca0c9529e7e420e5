package io.rankwire.internal.store;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** A call on another thread. Closing interrupts it and waits for its end. */
final class Background<T> implements AutoCloseable {
    private final FutureTask<T> task;
    private final Thread thread;

    private Background(Thread.Builder kind, Callable<T> call) {
        task = new FutureTask<>(call);
        thread = kind.start(task);
    }

    static <T> Background<T> start(Callable<T> call) {
        return new Background<>(Thread.ofVirtual(), call);
    }

    static <T> Background<T> start(boolean virtual, Callable<T> call) {
        return new Background<>(
                virtual ? Thread.ofVirtual() : Thread.ofPlatform().daemon(), call);
    }

    /** Gives the call time to end, and checks that it has not. */
    void assertBlocked() throws InterruptedException {
        thread.join(100);
        assertThat(task.isDone()).as("the call has ended").isFalse();
    }

    void interrupt() {
        thread.interrupt();
    }

    /** Returns what the call returned, or throws what it threw. */
    T result() throws Exception {
        try {
            return task.get(60, SECONDS);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Exception cause ? cause : e;
        }
    }

    @Override
    public void close() {
        thread.interrupt();
        try {
            thread.join(30_000);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
