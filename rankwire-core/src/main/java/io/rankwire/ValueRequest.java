package io.rankwire;

import java.util.concurrent.CompletableFuture;

/**
 * A request that gives something new, such as bytes or tensors. Programs do not implement this interface.
 *
 * @param <T> the type of what it gives
 */
public interface ValueRequest<T> extends Request {
    /** Waits like {@link #await()}, and returns the value. That is the same object each time. */
    T value();

    /** Returns a future of the value, which behaves as that of {@link #toFuture()} does. */
    default CompletableFuture<T> toValueFuture() {
        return toFuture().thenApply(_ -> value());
    }
}
