package io.rankwire.python;

import io.rankwire.Request;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Tells the one Python thread that completes futures which requests have ended. */
final class Futures {
    private record End(long number, @Nullable Throwable error) {}

    private static final BlockingQueue<End> ENDED = new LinkedBlockingQueue<>();

    /** The ends that have been queued, and whose callbacks have not finished. */
    private static final AtomicInteger UNFINISHED = new AtomicInteger();

    private static volatile @Nullable Thread runner;
    private static End last = new End(0, null);

    private Futures() {}

    /** Has {@link #nextEnded} give a request's number after its end. It gives any other number at once. */
    static long watch(long number) {
        Request request = Requests.get(number);
        if (request == null) {
            onEnded(number, null);
        } else {
            // A handler on the request's own future would count as the program's look at the error.
            var _ = CompletableFuture.allOf(request.toFuture())
                    .whenComplete((_, wrapper) -> onEnded(number, wrapper == null ? null : wrapper.getCause()));
        }
        return 0;
    }

    private static void onEnded(long number, @Nullable Throwable error) {
        UNFINISHED.incrementAndGet();
        ENDED.add(new End(number, error));
    }

    /** Returns 0 if the limit passes first. The call says that the callbacks of the last number have finished. */
    static long nextEnded(long limitNanos) throws InterruptedException {
        if (runner != null) {
            runner = null;
            UNFINISHED.decrementAndGet();
        }
        End end = ENDED.poll(limitNanos, TimeUnit.NANOSECONDS);
        if (end == null) {
            return 0;
        }
        runner = Thread.currentThread();
        last = end;
        return end.number;
    }

    /** Throws the error of the last number's request, if it has one. That does not count as telling the program. */
    static long throwEnded() throws Throwable {
        if (last.error != null) {
            throw last.error;
        }
        return 0;
    }

    /** Returns whether a callback is running or about to, on a thread that is not among those that wait. */
    static boolean mayAct(Set<Thread> waiting) {
        Thread thread = runner;
        return UNFINISHED.get() > 0 && (thread == null || !waiting.contains(thread));
    }
}
