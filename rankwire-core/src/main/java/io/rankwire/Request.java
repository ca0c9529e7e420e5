package io.rankwire;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * An operation that was started and runs by itself, whether or not the program keeps this object. Any number of threads
 * may wait for it, any number of times. Programs do not implement this interface.
 */
public interface Request {
    /**
     * Waits for the operation to end, and throws its error if it failed.
     *
     * @throws WaitTimeoutException if the group's timeout passes; the request stays live
     * @throws WaitInterruptedException if the thread is interrupted; the request stays live and the flag stays set
     * @throws DeadlockException if the wait can never end; the request stays live
     */
    Status await();

    /**
     * Waits like {@link #await()}, but for at most {@code limit} in place of the group's timeout.
     *
     * @return false if the limit passed first; the request stays live
     */
    boolean await(Duration limit);

    /** Returns whether the operation has ended, well or not. Never waits. */
    boolean isDone();

    /**
     * Withdraws a receive that no message has matched yet. Its {@link #await()} then throws
     * {@link RequestCancelledException}.
     *
     * @return false, with no effect, for any other operation
     */
    boolean cancel();

    /**
     * Returns a future that completes on a virtual thread once the tensor is free, so a callback may block or call
     * Rankwire. Cancelling the future leaves the request alone. Its {@code join} and {@code get}, and those of the stages
     * made from it, throw at the timeout and in a deadlock as {@link #await()} does.
     */
    CompletableFuture<Status> toFuture();

    /** Waits until all the requests have ended, then throws the first failure among them, if any. */
    static void awaitAll(Request... requests) {
        Requests.awaitAll(Arguments.present(requests, "requests"));
    }

    /** Waits until all the requests have ended, then throws the first failure among them, if any. */
    static void awaitAll(List<? extends Request> requests) {
        awaitAll(Arguments.present(requests, "requests").toArray(new Request[0]));
    }

    /** Waits until a request has ended, and returns the lowest index of one that has, failed or not. */
    static int awaitAny(Request... requests) {
        return awaitAny(Arrays.asList(Arguments.present(requests, "requests")));
    }

    /** Waits until a request has ended, and returns the lowest index of one that has, failed or not. */
    static int awaitAny(List<? extends Request> requests) {
        return Requests.awaitAny(Arguments.present(requests, "requests"));
    }
}
