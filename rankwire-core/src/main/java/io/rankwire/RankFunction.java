package io.rankwire;

import org.jspecify.annotations.Nullable;

/**
 * What each rank of {@link Rankwire#callLocal} runs.
 *
 * @param <T> the type of a rank's result
 */
@FunctionalInterface
public interface RankFunction<T extends @Nullable Object> {
    /** Runs one rank and returns its result. Its world is closed for it when this returns. */
    T call(ProcessGroup world) throws Exception;
}
