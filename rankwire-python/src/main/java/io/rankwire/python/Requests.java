package io.rankwire.python;

import io.rankwire.Request;
import io.rankwire.internal.p2p.MessageEngine;
import io.rankwire.internal.p2p.Operation;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The requests that Python holds, by their numbers. One that is unknown has been released by another thread. */
final class Requests {
    // What state and await give besides a rank, as _work.py numbers it.
    private static final long PENDING = 1L << 32;
    private static final long FAILED = PENDING + 1;

    private static final Map<Long, Request> HELD = new ConcurrentHashMap<>();
    private static final AtomicLong LAST = new AtomicLong(FAILED);

    private Requests() {}

    static long add(Request request) {
        long number = LAST.incrementAndGet();
        HELD.put(number, request);
        return number;
    }

    /** Spares Python the wait for a receive whose message is here, and then returns its source plus 1, which is below any number. */
    static long addUnlessArrived(Request receive) {
        Operation operation = operationOf(receive);
        MessageEngine engine = operation.group().engine;
        if (!operation.hasEnded() && !engine.hasSockets) {
            engine.progress.visit();
        }
        return hasSucceeded(receive) ? receive.await().source() + 1L : add(receive);
    }

    private static Operation operationOf(Request request) {
        return (Operation) ((Supplier<?>) request).get();
    }

    static @Nullable Request get(long number) {
        return HELD.get(number);
    }

    static boolean hasSucceeded(Request request) {
        Operation operation = operationOf(request);
        return operation.hasEnded() && operation.error() == null;
    }

    /** Returns the source of its message. A negative limit stands for the group's timeout. */
    static long await(long number, long limitNanos) {
        Request request = get(number);
        if (request == null) {
            return 0;
        }
        return limitNanos < 0 || request.await(Duration.ofNanos(limitNanos))
                ? request.await().source()
                : PENDING;
    }

    /** Like {@link #await} without waiting, but a failure does not count as reported. */
    static long state(long number) {
        Request request = get(number);
        if (request == null) {
            return 0;
        }
        return !request.isDone()
                ? PENDING
                : hasSucceeded(request) ? request.await().source() : FAILED;
    }

    static long cancel(long number) {
        Request request = get(number);
        return request != null && request.cancel() ? 1 : 0;
    }

    static long release(long[] numbers) {
        for (long number : numbers) {
            HELD.remove(number);
        }
        return 0;
    }
}
